# SPDX-License-Identifier: GPL-2.0
#
# Read one test's TAP and print "PASSED FAILED SKIPPED REASON". A test that exits badly without a
# failed case, or does not keep its plan, counts as one more failure.
#
#   status   its exit status, or empty if it never ended
#   guest    1 if a skip must name a missing kernel feature
#   warned   1 if the kernel complained while it ran

/^1\.\.[0-9]+/ {
	plan = substr($1, 4) + 0
}

/^not ok( |$)/ {
	failed++
}

/^ok( |$)/ {
	if ($0 !~ /# SKIP/) {
		passed++
	} else if (!guest || $0 ~ /# SKIP +missing kernel feature:/) {
		skipped++
	} else {
		failed++
		reason = "a skip names no missing kernel feature"
	}
}

END {
	results = passed + failed + skipped
	if (warned)
		fault = "the kernel complained"
	else if (status == "")
		fault = "the guest crashed, hung or was left unusable"
	else if (status == 124)
		fault = "timed out"
	else if (status != 0 && !failed)
		fault = "exit status " status
	else if (!plan)
		fault = "no plan, or no cases"
	else if (results != plan)
		fault = results " results for a plan of " plan
	if (fault) {
		failed++
		reason = fault
	}
	print passed + 0, failed + 0, skipped + 0, reason
}
