// SPDX-License-Identifier: GPL-2.0
// What the section on time of ktau report --html shows at this moment, for browser.py.
(() => {
	const all = query => [...document.querySelectorAll(query)].filter(element => element.getClientRects().length);
	const texts = query => all(query).map(element => element.textContent.trim());
	const plot = all("#plot")[0]?.getBoundingClientRect();
	const across = element => ["left", "right"].map(side =>
		(element.getBoundingClientRect()[side] - plot.left) / plot.width);
	const digits = text => text.replace(/\D/g, "");
	const rows = id => all(`#${id} tbody tr`).map(row => ({
		ns: digits(row.cells[0].title),
		cells: [...row.cells].map(cell => cell.textContent),
		wakers: [...row.querySelectorAll("div")].map(line => [line.textContent, +digits(line.title)]),
	}));
	const ticks = id => all(`#${id} div`).map(tick => [tick.textContent, across(tick)[0]]);

	// How many threads each state has at 60 places, as read off the screen against the scale.
	function heights() {
		const line = all("#scale div").pop();
		const perPixel = line.dataset.rate / (plot.bottom - line.getBoundingClientRect().bottom);

		return Object.fromEntries(all("#plot polygon").map(area => {
			const points = [...area.points].map(point => point.matrixTransform(area.getScreenCTM()));

			return [area.dataset.state, Array.from({ length: 60 }, (none, i) => {
				const x = plot.left + (i + 0.5) / 60 * plot.width;
				const [top, bottom] = points.filter((point, n) => n && point.x > x !== points[n - 1].x > x);

				return (bottom.y - top.y) * perPixel;
			})];
		}));
	}

	return {
		sections: all("section").map(section => section.id),
		tags: [...document.querySelectorAll("b, img, script")].map(element => element.localName),
		sideways: document.documentElement.scrollWidth > document.documentElement.clientWidth,
		ink: getComputedStyle(document.body).color,
		legend: Object.fromEntries(all("#history p.legend i").map(swatch =>
			[swatch.className, getComputedStyle(swatch).backgroundColor])),
		fills: Object.fromEntries(all("#plot polygon").map(area => [area.dataset.state, getComputedStyle(area).fill])),
		heights: plot && heights(),
		points: all("#plot polygon").map(area => area.points.length),
		times: ticks("times"),
		offsets: ticks("offsets"),
		marks: all("#marks div").map(mark =>
			({ text: mark.textContent, across: across(mark), colour: getComputedStyle(mark).backgroundColor })),
		marker: all("#marker").map(across)[0],
		hint: texts("#hint")[0]?.split("\n"),
		episodes: all("#episodes li").filter(item => item.checkVisibility()).map(item => item.textContent.trim()),
		pressed: texts("#episodes [aria-pressed=true]"),
		plain: all("#plain tr").slice(1).map(row => ({
			from: row.cells[0].textContent,
			threads: +row.cells[1].textContent,
			widths: Object.fromEntries([...row.querySelectorAll(".bar div")].map(part =>
				[part.className, part.getBoundingClientRect().width])),
		})),
		chosen: texts("#chosen")[0],
		command: texts("#command")[0],
		states: rows("stretch-states"),
		waits: rows("stretch-waits"),
		culprits: rows("stretch-culprits"),
	};
})()
