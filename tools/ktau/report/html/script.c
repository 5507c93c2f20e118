// SPDX-License-Identifier: MIT
/* flame.js, as a string. html.mk has the dependency. */
#include "html.h"

__asm__(".pushsection .rodata\n"
	".globl html_script\n"
	".type html_script, %object\n"
	"html_script:\n"
	"	.incbin \"tools/ktau/report/html/flame.js\"\n"
	"	.byte 0\n"
	".size html_script, . - html_script\n"
	".popsection");
