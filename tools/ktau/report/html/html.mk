# SPDX-License-Identifier: MIT

# The assembler reads the page's script, which the compiler's list of dependencies leaves out.
$(call objects,tools/ktau/report/html/script.c): $(wildcard tools/ktau/report/html/*.js)
