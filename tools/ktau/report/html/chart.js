// SPDX-License-Identifier: MIT
// The chart of states over time: drawing it, and choosing a stretch with the mouse or the keyboard.

const BAR_PIXELS = 3;		// Shorter intervals share a bar.
const TICK_PIXELS = 110;
const DRAG_PIXELS = 4;
const EPISODE_PIXELS = 24;	// A click on a narrower episode zooms in.
const MIN_VIEW_NS = 1e7;
const TICK_MS = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30].map(n => n * 1e3),
		 ...[1, 2, 5, 10, 15, 30].map(n => n * 6e4), ...[1, 2, 3, 6, 12].map(n => n * 36e5),
		 ...[1, 2, 4, 7, 14, 28, 91, 364].map(n => n * 864e5)];

function startChart(section) {
	const history = readHistory(), { times, count, states } = history, all = { from: 0, to: count };
	const [plot, marker, scale, marks, hint] =
		["plot", "marker", "scale", "marks", "hint"].map(id => document.getElementById(id));
	const picture = plot.querySelector("svg"), runNs = times[count] - times[0];
	const episodes = [...section.querySelectorAll("#episodes button")].map(button =>
		({ button, from: +button.dataset.from, to: +button.dataset.to }));
	let view = { start: times[0], ns: runNs }, pixels = 0;
	let bars = [];		// The stretches that are drawn, which reach at least to the view's ends.
	let chosen = all;
	let anchor = all;	// The end of the choice that stays while it is extended,
	let moving = all;	// and the end that moves.
	let drag = null;

	const clamp = (value, low, high) => Math.max(low, Math.min(value, high));
	const xOf = ns => (ns - view.start) / view.ns * pixels;
	const lengthOf = ({ from, to }) => times[to] - times[from];
	const intervalAt = ns => clamp(firstWhere(count + 1, i => times[i] > ns) - 1, 0, count - 1);
	const isWide = interval => (times[interval + 1] - times[interval]) / view.ns * pixels >= BAR_PIXELS;
	const rateOf = (state, bar) => Number(state.sum(bar)) / Math.max(lengthOf(bar), 1);
	const isWhole = () => chosen.to - chosen.from === count;

	function addBox(parent, css, text = "") {
		const box = parent.appendChild(document.createElement("div"));

		box.style.cssText = css;
		box.textContent = text;
		return box;
	}

	// The bar that starts at this edge of the intervals, or with a step of -1 the one that ends there.
	function barFrom(edge, step) {
		let far = edge + step;

		while (far > 0 && far < count && !isWide(Math.min(edge, edge + step)) &&
		       !isWide(Math.min(far, far + step)) && Math.abs(xOf(times[far]) - xOf(times[edge])) < BAR_PIXELS)
			far += step;
		return { from: Math.min(edge, far), to: Math.max(edge, far) };
	}

	function barAt(clientX) {
		const x = clientX - plot.getBoundingClientRect().left;

		return bars[Math.min(firstWhere(bars.length, i => xOf(times[bars[i].to]) > x), bars.length - 1)];
	}

	// A bar too thin to see does not set the scale. Returns the rate at the top of the chart.
	function drawScale() {
		const seen = bars.filter(bar => lengthOf(bar) / view.ns * pixels >= 1);
		const peak = Math.max(0, ...seen.map(bar => states.reduce((sum, one) => sum + rateOf(one, bar), 0))) || 1;
		const unit = 10 ** Math.floor(Math.log10(peak / 5));
		const step = [1, 2, 5, 10].find(n => n * unit * 5 >= peak * 0.999) * unit, top = peak * 1.04;

		scale.replaceChildren();
		for (let rate = 0; rate <= top; rate += step)
			addBox(scale, `bottom: ${100 * rate / top}%`).dataset.rate = +rate.toPrecision(3);
		return top;
	}

	function drawStates(top) {
		const x = edge => clamp(xOf(times[edge]), 0, pixels).toFixed(2), sums = bars.map(() => 0);
		const outline = () => bars.flatMap((bar, i) =>
			[bar.from, bar.to].map(edge => `${x(edge)},${(1000 - 1000 * sums[i] / top).toFixed(1)}`));

		picture.setAttribute("viewBox", `0 0 ${pixels} 1000`);
		picture.replaceChildren(...states.map(state => {
			const area = document.createElementNS(picture.namespaceURI, "polygon"), below = outline();

			bars.forEach((bar, i) => sums[i] += rateOf(state, bar));
			area.setAttribute("points", [...outline(), ...below.reverse()].join(" "));
			area.setAttribute("fill", getComputedStyle(section.querySelector(`.legend .${state.name}`))
				.backgroundColor);
			area.dataset.state = state.name;
			return area;
		}));
	}

	// Ticks lie at round values of the offset plus shift(), in milliseconds.
	function drawAxis(id, shift, label) {
		const axis = document.getElementById(id), least = view.ns / 1e6 / pixels * TICK_PIXELS;
		const step = TICK_MS.find(ms => ms >= least) ?? least, unit = Math.min(step, 1000);

		axis.replaceChildren();
		for (let ms = view.start / 1e6; ; ms += step * 0.9) {
			const next = Math.ceil((ms + shift(ms)) / step) * step - shift(ms);

			// The clock may be set on the way there.
			ms = Math.max(ms, Math.round((next + shift(next)) / step) * step - shift(next));
			if (xOf(ms * 1e6) >= pixels)
				break;
			addBox(axis, `left: ${xOf(ms * 1e6)}px`,
			       label(Math.round((ms + shift(ms)) / unit) * unit, step, !axis.firstChild));
		}
		while (axis.lastChild && axis.lastChild.offsetLeft + axis.lastChild.offsetWidth > pixels)
			axis.lastChild.remove();
	}

	function timeLabel(ms, step, isFirst) {
		const [day, time] = new Date(ms).toISOString().split("T");
		const short = time.slice(0, step < 1000 ? 12 : step < 6e4 ? 8 : 5);

		if (step >= 36e5 && short === "00:00")
			return day;
		return step >= 6e4 && (isFirst || short === "00:00") ? `${day.slice(5)} ${short}` : short;
	}

	// However brief an episode is, it has a mark. The costlier ones lie on top.
	function drawMarks() {
		marks.replaceChildren();
		for (const episode of [...episodes].reverse()) {
			const [left, right] = [episode.from, episode.to].map(edge => xOf(times[edge]));

			if (right <= 0 || left >= pixels)
				continue;
			const [from, to] = [left, right].map(x => clamp(x, 0, pixels));
			const mark = addBox(marks, `left: ${(from + to) / 2}px; width: ${to - from}px`,
					    episode.button.parentNode.value);

			mark.title = episode.button.parentNode.textContent.trim();
			mark.addEventListener("click", () => chooseEpisode(episode));
		}
	}

	function drawChoice() {
		const [left, right] = [chosen.from, chosen.to].map(edge => clamp(xOf(times[edge]), -2, pixels + 2));
		const isZoomed = view.ns < runNs, can = {
			in: view.ns > MIN_VIEW_NS, out: isZoomed, earlier: view.start > times[0],
			later: view.start < times[count] - view.ns, whole: isZoomed || !isWhole(),
		};

		marker.hidden = isWhole();
		marker.style.left = `${left}px`;
		marker.style.width = `${right - left}px`;
		// A button that is disabled would lose the keyboard's focus.
		for (const button of section.querySelectorAll("[data-action]"))
			button.setAttribute("aria-disabled", !can[button.dataset.action]);
		for (const { button, from, to } of episodes)
			button.setAttribute("aria-pressed", from === chosen.from && to === chosen.to);
	}

	function drawChart() {
		pixels = Math.max(plot.clientWidth, 1);
		bars = [barFrom(intervalAt(view.start), 1)];
		for (let edge = bars[0].to; edge < count && times[edge] < view.start + view.ns; ) {
			bars.push(barFrom(edge, 1));
			edge = bars[bars.length - 1].to;
		}
		drawStates(drawScale());
		drawAxis("times", ms => history.clockAt(ms * 1e6).ms, timeLabel);
		drawAxis("offsets", () => 0, ms => `+${span(ms)}`);
		drawMarks();
		drawChoice();
		hint.hidden = true;
	}

	function setView(middle, ns) {
		ns = Math.min(Math.max(ns, MIN_VIEW_NS), runNs);
		view = { start: clamp(middle - ns / 2, times[0], times[count] - ns), ns };
		drawChart();
	}

	function choose(first, last = first) {
		const next = { from: Math.min(first.from, last.from), to: Math.max(first.to, last.to) };

		[anchor, moving] = [first, last];
		if (next.from === chosen.from && next.to === chosen.to)
			return;
		chosen = next;
		drawChoice();
		showStretch(history, chosen);
	}

	const middleOf = ({ from, to }) => (times[from] + times[to]) / 2;
	const isInView = ({ from, to }) => times[to] > view.start && times[from] < view.start + view.ns;

	function chooseEpisode(episode) {
		const ns = lengthOf(episode);

		choose(episode);
		if (ns / view.ns * pixels < EPISODE_PIXELS || times[episode.from] < view.start ||
		    times[episode.to] > view.start + view.ns)
			setView(middleOf(episode), 10 * ns);
		plot.focus({ preventScroll: true });
		document.getElementById("tables").scrollIntoView({ block: "nearest" });
		marks.scrollIntoView({ block: "nearest" });
	}

	// To the chosen stretch with a margin, or else by half. One interval alone would show nothing new.
	function zoomIn() {
		const middle = isWhole() ? view.start + view.ns / 2 : middleOf(chosen), fit = 1.25 * lengthOf(chosen);

		setView(middle, chosen.to - chosen.from > 1 && fit < 0.9 * view.ns ? fit : view.ns / 2);
	}

	// With Shift, only the end that was set last moves.
	function chooseBar(bar, extending) {
		choose(extending && !isWhole() ? anchor : bar, bar);
		if (!isInView(bar))
			setView(middleOf(bar), view.ns);
	}

	function step(direction, extending) {
		const base = extending ? moving : chosen, edge = direction > 0 ? base.to : base.from;

		if (isWhole())
			chooseBar(bars[direction > 0 ? 0 : bars.length - 1]);
		else if (edge > 0 && edge < count)
			chooseBar(barFrom(edge, direction), extending);
	}

	const actions = {
		in: zoomIn,
		out: () => setView(view.start + view.ns / 2, 4 * view.ns),
		earlier: () => setView(view.start, view.ns),
		later: () => setView(view.start + view.ns, view.ns),
		whole() {
			choose(all);
			setView(times[0], runNs);
		},
	};
	const keys = new Map([
		["ArrowLeft", shift => step(-1, shift)], ["ArrowRight", shift => step(1, shift)],
		["Home", shift => chooseBar(barFrom(0, 1), shift)], ["End", shift => chooseBar(barFrom(count, -1), shift)],
		["PageUp", actions.earlier], ["PageDown", actions.later],
		["Enter", zoomIn], ["+", zoomIn], ["=", zoomIn], ["-", actions.out],
	]);

	function describeBar(bar) {
		const rates = states.map(state => [state.name, rateOf(state, bar)]).filter(([, rate]) => rate);

		return [...describeStretch(history, bar),
			...rates.reverse().map(([name, rate]) => `${name}: ${+rate.toPrecision(2)}`)];
	}

	plot.addEventListener("pointerdown", event => {
		if (event.button)
			return;
		drag = { x: event.clientX, bar: event.shiftKey && !isWhole() ? anchor : barAt(event.clientX) };
		plot.setPointerCapture(event.pointerId);
	});
	plot.addEventListener("pointermove", event => {
		if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) >= DRAG_PIXELS))
			choose(drag.bar, barAt(event.clientX));
		placeTip(hint, describeBar(barAt(event.clientX)), event.clientX, event.clientY);
	});
	plot.addEventListener("pointerup", event => {
		if (drag)
			choose(drag.bar, barAt(drag.moved ? event.clientX : drag.x));
	});
	plot.addEventListener("lostpointercapture", () => drag = null);
	plot.addEventListener("pointerleave", () => hint.hidden = true);
	plot.addEventListener("dblclick", zoomIn);
	plot.addEventListener("keydown", event => {
		if (keys.has(event.key) && !event.altKey && !event.ctrlKey && !event.metaKey) {
			keys.get(event.key)(event.shiftKey);
			hint.hidden = true;
			event.preventDefault();
		}
	});
	section.addEventListener("keydown", event => {
		if (event.key === "Escape") {
			actions.whole();
			event.stopPropagation();
		}
	});
	for (const button of section.querySelectorAll("[data-action]"))
		button.addEventListener("click", actions[button.dataset.action]);
	for (const episode of episodes) {
		episode.button.disabled = false;
		episode.button.parentNode.addEventListener("click", event => {
			// Someone who selects the text wants to copy it.
			if (event.target === episode.button || getSelection().isCollapsed)
				chooseEpisode(episode);
		});
	}

	document.getElementById("interactive").hidden = false;
	document.getElementById("plain").hidden = true;
	showStretch(history, chosen);
	drawChart();
	new ResizeObserver(() => plot.clientWidth === pixels || drawChart()).observe(plot);
}

if (document.getElementById("plot"))
	startChart(document.getElementById("history"));
