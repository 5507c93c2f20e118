#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# ktau report --html, as headless Chromium lays it out.
#
# runs: once

. "$(dirname "$0")/../../lib/tap.sh"
. "$KTAU_SOURCE/selftests/mpi/mpi.sh"

# The page allows no script, so a page around it does the measuring. The browser resolves no name.
cat >probe.html <<'PROBE'
<iframe src="page.html" width="1100" height="800"></iframe><output></output>
<script>
onload = () => {
	const page = frames[0].document, all = query => [...page.querySelectorAll(query)];
	const width = element => element.getBoundingClientRect().width;
	const cells = row => [...row.cells].map(cell => cell.textContent.trim());
	const parts = bar => [...bar.children].map(part => [part.className, width(part) / width(bar)]);

	document.querySelector("output").textContent = btoa(unescape(encodeURIComponent(JSON.stringify({
		title: page.title,
		tags: [...new Set(all("*").map(element => element.localName))],
		attributes: [...new Set(all("*").flatMap(element => element.getAttributeNames()))],
		sideways: page.documentElement.scrollWidth > page.documentElement.clientWidth,
		stragglers: all("#stragglers tr").map(cells),
		heat: all("#heat tr").map(cells),
		hottest: all("#heat td[style*='232, 96, 44, 0.75']").map(cell => cell.title),
		bars: Object.fromEntries(all("#regions .bar").map(bar =>
			[bar.closest("tr").cells[0].title, Object.fromEntries(parts(bar))])),
		charts: all("#latency figure").map(figure => Math.max(
			...[...figure.querySelectorAll(".bins div")].map(bin => bin.offsetHeight))),
		counted: all("#latency figure").map(figure => [...figure.querySelectorAll(".bins div")].reduce(
			(rest, bin) => rest - parseInt(bin.title),
			parseInt(figure.querySelector(".note").textContent))),
		slowest: all("#slowest tr").map(cells),
		flame: Object.fromEntries(all(".flame div").map(frame => [frame.textContent,
			{ share: width(frame) / width(frame.parentNode), top: frame.offsetTop }])),
	}))));
};
</script>
PROBE

# look RUN: leave what the browser saw in seen.json.
look()
{
	ktau report --html "$1" >page.html
	HOME=$scratch timeout 240 chromium --headless --no-sandbox --disable-gpu --no-proxy-server \
		--disable-background-networking --disable-component-update --no-first-run \
		--host-resolver-rules='MAP * ~NOTFOUND' --allow-file-access-from-files \
		--dump-dom "file://$scratch/probe.html" 2>browser.log |
		sed -n 's|.*<output>\([^<]*\)</output>.*|\1|p' | base64 -d >seen.json
}

name="'\"><b x=1>&lt;"
"$mpi_helpers/generate" small neighbour 4 400 2 "$name" >/dev/null
look small

# seen NAME FILTER: the filter may use $n, the start of every name.
seen()
{
	json "$1" seen.json --arg n "$name" "$2"
}

# shellcheck disable=SC2016
{
	seen "names stay text" '.title == "KTAU: \($n)generated" and (.tags | index("b") | not)'
	seen "nothing runs, and nothing is fetched" '(.tags | index("script") | not) and
		(.attributes - ["lang", "charset", "http-equiv", "content", "name", "id", "class",
				"style", "title"] == [])'
	seen "the straggler comes first" \
		'.stragglers[1] == ["300 ms", "42.5%", "2", "\($n)node1", "preempted", "\($n)hog"]'
	seen "the heat map has a row for each rank, and one hot cell" '(.heat | length) == 5 and
		.heat[3][.heat[0] | index("preempted")] == "300 ms" and
		.hottest == ["rank 2 on \($n)node1: preempted"]'
	seen "bars are split by cause" '.bars["\($n)work"] |
		(.preempted - 0.158 | fabs) < 0.01 and (.user - 0.842 | fabs) < 0.01'
	seen "histograms are drawn" '.charts | length == 9 and min > 50'
	seen "and hold each call once" '.counted | unique == [0]'
	seen "the slowest calls are listed" '.slowest[1] | .[0] == "\($n)work" and .[3] == "1.76 ms"'
	seen "frames stand on their callers, as wide as their time" '.flame |
		.["\($n)generated"].share > 0.99 and (.["\($n)work"].share - 0.675 | fabs) < 0.01 and
		.["\($n)work"].top < .["\($n)generated"].top'
}

name=$(printf 'long%.0s' {1..200})$'\xff\e[2J'
"$mpi_helpers/generate" large neighbour 200 40 2 "$name" >/dev/null
look large
json "many ranks share rows, and the hot one is still named" seen.json \
	'(.heat | length) < 50 and (.hottest | length == 1 and (.[0] | startswith("rank 2 on")))'
json "long names do not widen the page" seen.json '.sideways == false'
check "any bytes give valid UTF-8" iconv -f UTF-8 -t UTF-8 -o /dev/null page.html

run ktau report --html --json small
is "two forms at once are a wrong call" "$status" 2

finish
