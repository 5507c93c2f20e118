// SPDX-License-Identifier: MIT
/* The scripts of this folder, as one string. html.mk has the dependency. */
#include "html.h"

__asm__(".pushsection .rodata\n"
	".globl html_script\n"
	".type html_script, %object\n"
	"html_script:\n"
	"	.incbin \"tools/ktau/report/html/page.js\"\n"
	"	.incbin \"tools/ktau/report/html/flame.js\"\n"
	"	.incbin \"tools/ktau/report/html/history.js\"\n"
	"	.incbin \"tools/ktau/report/html/stretch.js\"\n"
	"	.incbin \"tools/ktau/report/html/chart.js\"\n"
	"	.byte 0\n"
	".size html_script, . - html_script\n"
	".popsection");
