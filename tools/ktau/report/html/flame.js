// SPDX-License-Identifier: MIT
// The flame graph of ktau report --html.

const ROW_PIXELS = 20;
const MIN_PIXELS = 1;		// Narrower frames are drawn once a zoom has widened them.
const LABEL_PIXELS = 24;
const MAX_ROWS = 150;		// Below the zoomed frame.
const MAX_CALLERS = 30;		// Above it.
const TIP_PLACES = 4;

const [graph, tip, search, matches, reset] =
	["graph", "tip", "search", "matches", "reset"].map(id => document.getElementById(id));

function newFrame(parent, name, state) {
	const frame = {
		parent, name, state, total: 0, self: 0, children: [],
		byName: new Map(),
		places: new Map(),	// From "file:line" to its time.
	};

	parent?.children.push(frame);
	return frame;
}

// Each line is "DEPTH TOTAL SELF STATE NAME FILE LINE", and a caller comes before its callees.
// NAME and FILE count the lines of the names, and 0 is none. The lines of one function are merged.
function readFrames() {
	const lines = id => document.getElementById(id).content.textContent.split("\n");
	const names = lines("names");
	const top = newFrame(null, "all", "region"), all = [top], callers = [top];

	for (const row of lines("frames").filter(Boolean)) {
		const [depth, total, self, state, name, file, line] = row.split(" ");
		const caller = callers[depth], key = `${state} ${name} ${file}`;
		let frame = caller.byName.get(key);

		if (!frame) {
			frame = newFrame(caller, names[name], state);
			caller.byName.set(key, frame);
			all.push(frame);
		}
		frame.total += +total;
		frame.self += +self;
		if (+file) {
			const place = +line ? `${names[file]}:${line}` : names[file];

			frame.places.set(place, (frame.places.get(place) ?? 0) + +total);
		}
		callers[+depth + 1] = frame;
	}
	top.total = +graph.dataset.total;

	for (const frame of all) {
		const rest = frame.children.reduce((ns, child) => ns - child.total, frame.total - frame.self);

		frame.children.sort((a, b) => b.total - a.total);
		// Sums above 2^53 are rounded.
		if (rest > frame.total / 1e12)
			newFrame(frame, "(narrower frames)", "absent").total = rest;
	}
	return top;
}

const root = readFrames();
let zoomed = root;
let focused = root;
let found = [];			// The outermost frames that match the search, longest first.
let nextFound = 0;
let boxes = new Map();		// From each frame that is drawn to its element,
const frameOf = new WeakMap();	// and back.

function describe(frame) {
	const places = [...frame.places].sort((a, b) => b[1] - a[1]);
	let time = `${duration(frame.total)}, ${share(frame.total, root)} of all`;
	const lines = [];

	if (zoomed !== root && frame.total < zoomed.total)
		time += `, ${share(frame.total, zoomed)} of the zoom`;
	if (frame.self && frame.children.length)
		lines.push(`${duration(frame.self)} in itself`);
	for (const [place, ns] of places.slice(0, TIP_PLACES))
		lines.push(places.length > 1 ? `${place} (${duration(ns)})` : place);
	if (places.length > TIP_PLACES)
		lines.push(`and ${places.length - TIP_PLACES} more lines`);
	return [frame.name, time, ...lines];
}

function addBox(frame, row, left, width, pixels) {
	const box = document.createElement("div");

	box.className = frame.state;
	box.classList.toggle("match", !!frame.matches);
	box.style.cssText = `top: ${row * ROW_PIXELS}px; left: ${100 * left}%; width: ${100 * width}%`;
	box.textContent = width * pixels >= LABEL_PIXELS ? frame.name : "";
	box.tabIndex = -1;
	box.setAttribute("role", "treeitem");
	box.setAttribute("aria-level", row + 1);
	box.setAttribute("aria-label", describe(frame).slice(0, 2).join(": "));
	boxes.set(frame, box);
	frameOf.set(box, frame);
	return box;
}

function draw() {
	const pixels = graph.clientWidth, hadFocus = graph.contains(document.activeElement);
	const drawn = document.createDocumentFragment(), callers = [];
	let rows = 0;

	function addTree(frame, row, left, width) {
		const box = drawn.appendChild(addBox(frame, row, left, width, pixels));

		rows = Math.max(rows, row + 1);
		for (const child of frame.children) {
			const part = child.total / zoomed.total;

			if (part * pixels >= MIN_PIXELS && row < callers.length + MAX_ROWS)
				addTree(child, row + 1, left, part);
			else if (child.matches || child.hasMatch)
				box.classList.add("leads");
			left += part;
		}
	}

	boxes = new Map();
	for (let frame = zoomed.parent; frame && callers.length < MAX_CALLERS; frame = frame.parent)
		callers.unshift(frame);
	callers.forEach((frame, row) =>
		drawn.appendChild(addBox(frame, row, 0, 1, pixels)).classList.add("caller"));
	addTree(zoomed, callers.length, 0, 1);

	graph.replaceChildren(drawn);
	graph.style.height = `${rows * ROW_PIXELS}px`;
	reset.disabled = zoomed === root;
	tip.hidden = true;
	focusOn(boxes.has(focused) ? focused : zoomed, hadFocus);
}

// The Tab key stops at one frame only.
function focusOn(frame, takesFocus) {
	if (boxes.has(focused))
		boxes.get(focused).tabIndex = -1;
	focused = frame;
	boxes.get(frame).tabIndex = 0;
	if (takesFocus)
		boxes.get(frame).focus();
}

function zoomTo(frame) {
	zoomed = focused = frame;
	draw();
}

// A frame within another match adds no time.
function find() {
	const text = search.value.trim().toLowerCase(), holds = name => name.toLowerCase().includes(text);
	const all = [...root.children];
	let count = 0;

	found = [];
	nextFound = 0;
	for (const frame of all) {
		frame.matches = text !== "" && (holds(frame.name) || [...frame.places.keys()].some(holds));
		frame.inMatch = frame.parent.matches || frame.parent.inMatch;
		frame.hasMatch = false;
		count += frame.matches;
		if (frame.matches && !frame.inMatch)
			found.push(frame);
		frame.children.forEach(child => all.push(child));
	}
	for (const frame of all.reverse())
		frame.parent.hasMatch ||= frame.matches || frame.hasMatch;
	found.sort((a, b) => b.total - a.total);

	const ns = found.reduce((sum, frame) => sum + frame.total, 0);

	matches.textContent = text === "" ? "" : !count ? "No frame matches." :
		`${count} frame${count > 1 ? "s" : ""}: ${duration(ns)}, ${share(ns, root)} of all`;
	draw();
}

function neighbour(frame, step) {
	const row = [...boxes].filter(([, box]) => box.style.top === boxes.get(frame).style.top);

	return row[row.findIndex(([other]) => other === frame) + step]?.[0];
}

const moves = new Map([
	["ArrowUp", frame => frame.parent],
	["ArrowDown", frame => frame.children[0]],
	["ArrowLeft", frame => neighbour(frame, -1)],
	["ArrowRight", frame => neighbour(frame, 1)],
]);

graph.addEventListener("keydown", event => {
	if (event.altKey || event.ctrlKey || event.metaKey)
		return;
	if (event.key === "Enter" || event.key === " ") {
		zoomTo(focused);
	} else if (moves.has(event.key)) {
		const next = moves.get(event.key)(focused);

		if (boxes.has(next))
			focusOn(next, true);
	} else {
		return;
	}
	event.preventDefault();
});
graph.addEventListener("click", event => {
	if (frameOf.has(event.target))
		zoomTo(frameOf.get(event.target));
});
graph.addEventListener("mousemove", event => {
	if (frameOf.has(event.target))
		placeTip(tip, describe(frameOf.get(event.target)), event.clientX, event.clientY);
	else
		tip.hidden = true;
});
graph.addEventListener("focusin", event => {
	const place = event.target.getBoundingClientRect();

	if (event.target.matches(":focus-visible"))
		placeTip(tip, describe(frameOf.get(event.target)), place.left, place.top + 8);
});
for (const type of ["mouseleave", "focusout"])
	graph.addEventListener(type, () => tip.hidden = true);

search.addEventListener("input", find);
search.addEventListener("keydown", event => {
	if (event.key === "Enter" && found.length)
		zoomTo(found[nextFound++ % found.length]);
});
reset.addEventListener("click", () => zoomTo(root));

document.addEventListener("keydown", event => {
	if (event.key === "Escape") {
		search.value = "";
		zoomed = root;
		focused = graph.contains(event.target) ? focused : root;
		find();
	} else if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
		search.focus();
		event.preventDefault();
	}
});

for (const button of document.querySelectorAll("button[data-find]")) {
	button.addEventListener("click", () => {
		search.value = button.dataset.find;
		zoomed = root;
		find();
		document.getElementById("flame").scrollIntoView();
	});
}

addEventListener("resize", draw);
draw();
