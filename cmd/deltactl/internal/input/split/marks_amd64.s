//go:build !purego

#include "textflag.h"

// SPREAD fills a vector with the low byte of AX.
#define SPREAD(vector) \
	IMULL $0x01010101, AX; \
	MOVQ AX, vector; \
	PSHUFD $0, vector, vector

// func markQuickly(m marks, text []byte, char byte) int
TEXT ·markQuickly(SB), NOSPLIT, $0-64
	MOVQ m_base+0(FP), DI
	MOVQ text_base+24(FP), SI
	MOVQ text_len+32(FP), CX
	ANDQ $-16, CX
	MOVQ CX, ret+56(FP)
	MOVBLZX char+48(FP), AX
	SPREAD(X0)
	MOVL $10, AX
	SPREAD(X1)
	MOVL $13, AX
	SPREAD(X2)
	TESTQ CX, CX
	JZ done

loop:
	MOVOU (SI), X3
	MOVO X3, X4
	MOVO X3, X5
	PCMPEQB X0, X3
	PCMPEQB X1, X4
	PCMPEQB X2, X5
	POR X4, X3
	POR X5, X3
	PMOVMSKB X3, AX
	MOVW AX, (DI)
	ADDQ $16, SI
	ADDQ $2, DI
	SUBQ $16, CX
	JNZ loop

done:
	RET
