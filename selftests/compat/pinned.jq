# SPDX-License-Identifier: GPL-2.0
#
# The part of a report that is pinned: what was measured. Findings, estimates and sentences may
# improve, and paths change with the checkout.

def figures: del(.findings, .episodes, .nr_episodes, .problems, .notes, .runs, .chain,
	.stretch.since.time, .stretch.until.time, .processes[]?.description, .openmp.waits[]?.imbalance)
	| del(.. | objects | (.cost_ns, .cause, .culprit, .mostly));

def many: (.waits | length) > 12;

# These say much of the same again, or are in the folded stacks, and would take most of the room.
def shorter: .threads[] |= (del(.regions[].self_events, .regions[].slowest[].waits)
		| .longest_syscalls[] |= {name, start_ns, incl_ns}
		| (.regions[], .stalls[]? | select(many).waits[]) |= {reason, object, calls, excl_ns})
	| (.intervals[] | select(many)) |= del(.waits, .culprits)
	| (.. | objects | .stack | arrays) |= .[:1] + (.[1:] | map({function, line}))
	| if (.intervals | length) == 1 then .intervals[] |= {start_ns, end_ns} else . end;

figures | shorter
