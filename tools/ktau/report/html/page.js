// SPDX-License-Identifier: MIT
// The start of the page's script, which script.c joins. Names reach the page only as text, never as markup.
"use strict";

// As in the text report.
function duration(ns) {
	const units = ["ns", "us", "ms", "s"];
	let unit = 0;

	for (; ns >= 999.5 && unit < units.length - 1; unit++)
		ns /= 1000;
	return `${ns.toFixed(unit ? (ns < 9.995) + (ns < 99.95) : 0)} ${units[unit]}`;
}

function share(ns, whole) {
	return `${(whole.total ? 100 * ns / whole.total : 100).toFixed(1)}%`;
}

function placeTip(tip, lines, x, y) {
	const view = document.documentElement;

	tip.textContent = lines.join("\n");
	tip.hidden = false;
	tip.style.left = "0";
	tip.style.left = `${Math.max(0, Math.min(x + 12, view.clientWidth - tip.offsetWidth - 4))}px`;
	tip.style.top = `${y + 16 + tip.offsetHeight < view.clientHeight ? y + 16 :
		Math.max(0, y - 24 - tip.offsetHeight)}px`;
}
