// SPDX-License-Identifier: MIT
// The tables for the stretch that is chosen in the chart, and the command that reports on it.

const WAKERS_SHOWN = 3;

function addCell(row, className, text, title) {
	const cell = Object.assign(row.insertCell(), { className, textContent: text });

	if (title)
		cell.title = title;
	return cell;
}

const exactly = ns => `${ns.toLocaleString("en")} ns`;

// Its time, its share of all states, and how many threads that comes to on average.
function addTimeRow(body, ns, whole) {
	const row = body.insertRow(), threads = whole.length ? Number(ns) / whole.length : 0;

	addCell(row, "number", duration(Number(ns)), exactly(ns));
	addCell(row, "number", share(Number(ns), whole));
	addCell(row, "number wide", threads >= 0.001 ? threads.toFixed(3) : threads ? "<0.001" : "0");
	return row;
}

function emptyBody(id, hasRows) {
	const table = document.getElementById(id);

	table.hidden = !hasRows;
	table.tBodies[0].replaceChildren();
	return table.tBodies[0];
}

// Those of list that have time in the stretch, the costliest first. Idle waits come last.
function ranked(list, stretch) {
	const found = [];

	for (const series of list) {
		const { ns, calls } = series.sum(stretch);

		if (ns)
			found.push({ series, ns, calls });
	}
	return found.sort((a, b) => !!a.series.idle - !!b.series.idle || Number(b.ns - a.ns));
}

const restOf = (ns, shown) => shown.reduce((rest, one) => rest - one.ns, ns);

function showStates(states, whole) {
	const body = emptyBody("stretch-states", true);

	for (const { name, ns } of states.filter(state => state.ns).sort((a, b) => Number(b.ns - a.ns))) {
		const swatch = Object.assign(document.createElement("i"), { className: name });

		addCell(addTimeRow(body, ns, whole), "legend", name).prepend(swatch);
	}
	addCell(addTimeRow(body, whole.ns, whole), "note", "total");
}

function addWakers(row, wait, stretch) {
	const shown = ranked(wait.series.wakers, stretch).slice(0, WAKERS_SHOWN), cell = addCell(row, "text", "");
	const lines = shown.map(waker => [waker.series.cells[0], waker.ns]);

	for (const [name, ns] of [...lines, ["the rest", restOf(wait.ns, shown)]]) {
		const isAll = ns === wait.ns && shown.length;

		if (ns) {
			cell.append(Object.assign(document.createElement("div"), {
				textContent: isAll ? name : `${name} (${share(Number(ns), { total: Number(wait.ns) })})`,
				title: exactly(ns),
			}));
		}
	}
}

// The rows add up to ns: the last has those past the limit, and those that the page does not hold.
function showRanked(id, list, ns, stretch, whole) {
	const body = emptyBody(id, ns), shown = ranked(list, stretch).slice(0, +body.closest("section").dataset.rows);

	for (const one of shown) {
		const row = addTimeRow(body, one.ns, whole);

		addCell(row, "number wide", one.calls);
		addCell(row, "", one.series.cells[0] + (one.series.idle ? " (idle)" : ""));
		addCell(row, "text", one.series.cells[1]);
		if (one.series.wakers) {
			addCell(row, "wide", one.series.cells[2]);
			addWakers(row, one, stretch);
		}
	}
	if (restOf(ns, shown)) {
		const row = addTimeRow(body, restOf(ns, shown), whole);

		addCell(row, "wide", "");
		addCell(row, "note", "the rest").colSpan = 2;
	}
}

// "45s", "1h30m", "2d0.25s", as --since takes them.
function span(ms) {
	let text = "";

	for (const [unit, letter] of [[864e5, "d"], [36e5, "h"], [6e4, "m"]]) {
		text += ms >= unit ? Math.floor(ms / unit) + letter : "";
		ms %= unit;
	}
	return ms || !text ? `${text}${ms / 1000}s` : text;
}

// "2026-01-05 03:12:05 to 03:12:07 UTC" and "2.00 s, from +3h12m5s".
function describeStretch({ times, words, clockAt }, { from, to }) {
	const [start, end] = [from, to].map(edge => {
		const [day, time] = words[edge].time.split(" ");

		return { day, time, zone: clockAt(times[edge]).zone };
	});
	const ns = times[to] - times[from];

	return [`${start.day} ${start.time}${start.zone === end.zone ? "" : ` ${start.zone}`} to ` +
		`${start.day === end.day ? "" : `${end.day} `}${end.time} ${end.zone}`,
		`${ns < 100e9 ? duration(ns) : span(Math.round(ns / 1e9) * 1000)}, from +${words[from].offset}`];
}

function showStretch(history, stretch) {
	const states = history.states.map(({ name, sum }) => ({ name, ns: sum(stretch) }));
	const add = some => some.reduce((ns, state) => ns + state.ns, 0n), ns = add(states);
	const whole = { ns, total: Number(ns), length: history.times[stretch.to] - history.times[stretch.from] };
	const command = document.getElementById("command"), [when, length] = describeStretch(history, stretch);

	document.getElementById("chosen").textContent = `${when} (${length})`;
	// Offsets mean the same in every time zone, and whatever became of the clock.
	command.textContent = `ktau report --since ${history.words[stretch.from].offset} ` +
		`--until ${history.words[stretch.to].offset} ${command.dataset.operands}`;
	showStates(states, whole);
	showRanked("stretch-culprits", history.culprits, history.allCulprits.sum(stretch), stretch, whole);
	showRanked("stretch-waits", history.waits,
		   add(states.filter(({ name }) => name === "blocked" || name === "idle")), stretch, whole);
}
