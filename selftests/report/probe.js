// SPDX-License-Identifier: GPL-2.0
// What a page of ktau report --html shows at this moment, for browser.py.
(() => {
	const all = query => [...document.querySelectorAll(query)];
	const texts = query => all(query).map(element => element.textContent.trim());
	const place = element => element.getBoundingClientRect();
	const width = element => place(element).width;
	const cells = row => [...row.cells].map(cell => cell.innerText.trim());
	const parts = bar => [...bar.children].map(part => [part.className, width(part) / width(bar)]);
	const bins = figure => [...figure.querySelectorAll(".bins div")];

	return {
		title: document.title,
		tags: all("*").map(element => element.localName).filter(tag => /^(b|i?frame|img|script)$/.test(tag)),
		attributes: [...new Set(all("*").flatMap(element => element.getAttributeNames()))],
		sideways: document.documentElement.scrollWidth > document.documentElement.clientWidth,
		sections: all("section").map(section => section.id),
		findings: texts("#findings li span"),
		stragglers: all("#stragglers tr").map(cells),
		waits: all("#waits tr").slice(1).map(cells),
		stalls: all("#stalls tr").slice(1).map(cells),
		processes: all("#processes tr").slice(1).map(row => ({
			name: row.cells[0].textContent,
			command: row.cells[0].title,
			indent: parseInt(row.cells[0].style.paddingLeft),
			chain: !!row.querySelector(".chain"),
		})),
		heat: all("#heat tr").map(cells),
		hottest: all("#heat td[style*='232, 96, 44, 0.75']").map(cell => cell.title),
		bars: Object.fromEntries(all("#regions .bar").map(bar =>
			[bar.closest("tr").cells[0].title, Object.fromEntries(parts(bar))])),
		charts: all("#latency figure").map(figure => Math.max(...bins(figure).map(bin => bin.offsetHeight))),
		counted: all("#latency figure").map(figure => bins(figure).reduce(
			(rest, bin) => rest - parseInt(bin.title),
			parseInt(figure.querySelector(".note").textContent))),
		slowest: all("#slowest tr").map(cells),
		frames: all("#graph div").slice(0, 200).map(box => ({
			name: box.getAttribute("aria-label").replace(/: [^:]*$/, ""),
			classes: box.className,
			colour: getComputedStyle(box).backgroundColor,
			share: width(box) / width(box.parentNode),
			left: (place(box).left - place(box.parentNode).left) / width(box.parentNode),
			row: box.offsetTop / 20,
		})),
		note: texts("#flame .note")[0],
		tip: all("#tip:not([hidden])").flatMap(tip => tip.textContent.split("\n")),
		matches: texts("#matches")[0],
		zoomed: !all("#reset")[0].disabled,
		focus: document.activeElement.id || document.activeElement.getAttribute("aria-label"),
	};
})()
