// SPDX-License-Identifier: MIT
// The figures behind the chart, from the lines that chart_data.c writes. Sums are BigInts, since a
// month of many threads is past 2^53 ns. A stretch is the intervals {from, to}, without the last.

// The first of 0 to count - 1 for which isReached() holds, or count.
function firstWhere(count, isReached) {
	let low = 0, high = count;

	while (low < high) {
		const middle = (low + high) >> 1;

		if (isReached(middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

// The points are "STEP NS CALLS ...", where STEP is how many intervals on from the point before.
function readPoints(text) {
	const words = text.split(" "), at = [], ns = [0n], calls = [0n];

	for (let i = 0, n = 0; i + 2 < words.length; i += 3, n++) {
		at.push((at[n - 1] ?? 0) + +words[i]);
		ns.push(ns[n] + BigInt(words[i + 1]));
		calls.push(calls[n] + BigInt(words[i + 2]));
	}
	return ({ from, to }) => {
		const first = firstWhere(at.length, n => at[n] >= from), end = firstWhere(at.length, n => at[n] >= to);

		return { ns: ns[end] - ns[first], calls: calls[end] - calls[first] };
	};
}

function readHistory() {
	const rows = id => document.getElementById(id).content.textContent.split("\n").filter(Boolean)
		.map(line => line.split("\t"));
	const edges = rows("edges"), [names, ...intervals] = rows("intervals");
	const sums = names.map((name, column) => {
		let sum = 0n;

		return [sum, ...intervals.map(row => sum += BigInt(row[column]))];
	});
	const columns = names.map((name, i) => ({ name, sum: ({ from, to }) => sums[i][to] - sums[i][from] }));
	const clocks = rows("clocks").map(([at, ms, zone]) => ({ at: +at, ms: +ms, zone }));
	const waits = [], culprits = [];

	for (const [kind, points, ...cells] of rows("series")) {
		const wait = waits[waits.length - 1];

		if (kind === "culprit")
			culprits.push({ cells, sum: readPoints(points) });
		else if (kind === "waker")
			wait.wakers.push({ cells, sum: points ? readPoints(points) : wait.sum });
		else
			waits.push({ cells, sum: readPoints(points), idle: kind === "idle", wakers: [] });
	}
	return {
		count: intervals.length,
		times: edges.map(([ns]) => +ns),	// Of the intervals' edges, from the start of the run.
		words: edges.map(([, offset, time]) => ({ offset, time })),
		states: columns.slice(0, -1),
		allCulprits: columns[columns.length - 1],
		waits,
		culprits,
		// Adding its "ms" to an offset gives the time of day, to be read as if it were UTC.
		clockAt: ns => clocks[Math.max(0, firstWhere(clocks.length, i => clocks[i].at > ns) - 1)],
	};
}
