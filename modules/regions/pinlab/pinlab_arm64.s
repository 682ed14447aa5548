// SPDX-License-Identifier: MIT

#include "textflag.h"

// Each is the move to the zero register of pinlab.h, with the name in R0.
TEXT ·begin(SB), NOSPLIT, $0-8
	MOVD name+0(FP), R0
	WORD $0xd2aa099f
	RET

TEXT ·end(SB), NOSPLIT, $0-8
	MOVD name+0(FP), R0
	WORD $0xd2ca099f
	RET
