# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Run test commands two at a time, and add up their totals. Source it after lib.sh.

# run_job COMMAND LOG: a job that ends without totals, or fails with clean ones, counts as a failure.
run_job()
{
	local status=0 failures=0 start=$SECONDS

	bash -c "$1" >"$2" 2>&1 </dev/null || status=$? failures='[1-9][0-9]*'
	if ! tail -n 1 "$2" | grep -qE "^[0-9]+ passed, $failures failed, [0-9]+ skipped$"; then
		printf 'failed: %s: exit status %d\n0 passed, 1 failed, 0 skipped\n' "$1" $status >>"$2"
	fi
	echo $((SECONDS - start)) >"${2%.log}.seconds"
	flock "${2%/*}" sed "/^skipped: /d; \$c\\     $((SECONDS - start)) s for: $1" "$2"
}

# run_jobs DIRECTORY COMMAND...: job N leaves N.log and N.seconds in the directory.
run_jobs()
{
	local dir=$1 i=0 command

	rm -rf "$dir"
	mkdir -p "$dir"
	for command in "${@:2}"; do
		[ $i -lt 2 ] || wait -n
		run_job "$command" "$dir/$i.log" &
		i=$((i + 1))
	done
	wait
	say "took $((SECONDS / 60)) min $((SECONDS % 60)) s"
}

# sum_jobs DIRECTORY: list what was skipped and what failed, and print the totals. Fails if any test did.
sum_jobs()
{
	sed -n '/^skipped: /p' "$1"/*.log
	sed -n '/^failed: /p' "$1"/*.log
	tail -q -n 1 "$1"/*.log | awk '{ p += $1; f += $3; s += $5 }
		END { print p " passed, " f " failed, " s " skipped"; exit f > 0 }'
}
