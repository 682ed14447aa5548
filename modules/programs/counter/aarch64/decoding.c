/* SPDX-License-Identifier: MIT */
/*
 * What an instruction of AArch64 reads, writes and does next. Capstone's own lists of registers are wrong for many
 * aliases, so this goes by its text, in which a result comes first.
 */
#include <capstone/capstone.h>
#include <ctype.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#include "../operation.h"
#include "encodings.h"

enum { GENERAL = 1, VECTORS = GENERAL + 32, FLAGS = VECTORS + 32 };
#define MOST_NAMED 8
/* A shift to the left by no more than this takes no time. */
#define FREE_SHIFT 4

#define ARITHMETIC_ON_MEMORY "??add* ??clr* ??eor* ??set* ??[su]max* ??[su]min*"
#define COMPARISONS "cm[pn] tst ccm[pn] fcmp* fccmp*"
#define WITHOUT_RESULT COMPARISONS " b br* blr* ret* cb*z tb*z msr sys dc ic at tlbi prf*"
#define SETTING_FLAGS COMPARISONS " adds subs ands bics adcs sbcs negs ngcs"
#define READING_FLAGS "b.cond adc* sbc* ngc* csel cset* csin[cv] csneg cin[cv] cneg ccm[pn] fccmp* fcsel"
#define MERGING                                                                                                   \
	"movk bf[icm] bfxil *ml[as] *ml[as][lh]* ?dot bsl bi[tf] tbx s[lr]i *sra ?aba* ?adalp suqadd usqadd aes[de] " \
	"sha1[cmp] sha1su? sha256* *[ht]n2 *[sr][hu]rn2 *un2 fcvtxn2"

struct named {
	uint8_t number; /* 0 for the zero register */
	uint8_t size, element; /* bytes */
};

struct operands {
	struct named data[MOST_NAMED], address[2];
	size_t data_count, address_count;
	bool has_list, has_number, first_has_lane, has_memory, advances;
	uint8_t step; /* the register that the base advances by */
};

enum ending decode_ending(const uint8_t *code, size_t size)
{
	static const enum ending by_register[8] = { INDIRECT_JUMP, INDIRECT_CALL, RETURN, GOES_ON, LEAVES_KERNEL };
	uint32_t word = size < INSTRUCTION_SIZE ? 0 : word_of(code);

	if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000)
		return BRANCH;
	if ((word & 0xfc000000) == 0x94000000)
		return CALL;
	return (word & 0xfe000000) == 0xd6000000 ? by_register[bits(word, 21, 3)] : GOES_ON;
}

static const cs_insn *disassemble(const uint8_t *code, size_t size)
{
	static csh decoder;
	static cs_insn *decoded;

	if (!decoded && (cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder) || !(decoded = cs_malloc(decoder))))
		errx(1, "counter: this Capstone cannot decode AArch64");
	/* Capstone 5 refuses an `ldtr` into its own base. It does what `ldur` does. */
	uint32_t word = word_of(code);

	if ((word & 0x3b200c00) == 0x38000800)
		word &= ~0x800;
	code = (const uint8_t *)&word;
	return cs_disasm_iter(decoder, &code, &size, &(uint64_t){ 0 }, decoded) ? decoded : NULL;
}

/* `patterns` has a shell's, with spaces between. */
static bool is_among(const char *name, const char *patterns)
{
	for (size_t length; *patterns; patterns += length + !!patterns[length]) {
		char pattern[FORM_SIZE] = "";

		memcpy(pattern, patterns, length = strcspn(patterns, " "));
		if ((!isalpha(*pattern) || *pattern == *name) && !fnmatch(pattern, name, 0))
			return true;
	}
	return false;
}

static uint8_t bytes_of(char letter)
{
	return letter == 'w' ? 4 : letter == 'x' ? 8 : 1 << strcspn("bhsdq", (char[]){ letter, 0 });
}

/* Such as x3, wzr, sp, q0, v1.4s or v1.s. Its class is its name without its number. */
static bool read_register(const char *word, struct named *named, char class[FORM_SIZE])
{
	bool is_stack = !strcmp(word, "sp") || !strcmp(word, "wsp"), is_zero = *word && !strcmp(word + 1, "zr");
	char letter = is_stack && *word == 's' ? 'x' : *word, *rest;
	long number = strtol(word + 1, &rest, 10);

	if (!strchr("wxbhsdqv", letter) || !(is_stack || is_zero || (rest > word + 1 && (!*rest || *rest == '.'))))
		return false;
	const char *shape = *rest == '.' ? rest + 1 : "";

	named->number = is_zero ? 0 : strchr("wx", letter) ? GENERAL + (is_stack ? SP : number) : VECTORS + number;
	named->element = bytes_of(*shape ? shape[strlen(shape) - 1] : letter);
	named->size = named->element * (atoi(shape) ?: 1);
	snprintf(class, FORM_SIZE, "%c%s", letter, shape);
	return true;
}

static const char *class_of_word(const char *word, const char *after)
{
	if (*word == '#' || isdigit(*word))
		return "i";
	if (!strcmp(word, "lsl") && strtol(after + strlen(" #"), NULL, 0) <= FREE_SHIFT)
		return "lsl";
	if (is_among(word, "[lma]s[lr] ror"))
		return "shift";
	return is_among(word, "[su]xt[bhwx]") ? "extend" : !strcmp(word, "zva") ? word : "name";
}

static void note_register(struct operands *operands, struct named named, bool in_brackets)
{
	if (in_brackets && operands->address_count < 2)
		operands->address[operands->address_count++] = named;
	else if (operands->has_memory)
		operands->step = named.number;
	else if (operands->data_count < MOST_NAMED)
		operands->data[operands->data_count++] = named;
}

/* Appends the operands' classes to the form, as in "ldr x,[x,w,extend i]". */
static struct operands read_operands(const char *text, char form[FORM_SIZE])
{
	struct operands operands = { 0 };
	size_t separators = 0;
	bool in_list = false, in_brackets = false;

	for (const char *at = text; *at;) {
		char word[FORM_SIZE], class[FORM_SIZE];
		size_t length = strcspn(at, " ,[]{}!") ?: 1, used = strlen(form);
		const char *shown = word;
		struct named named;

		snprintf(word, sizeof(word), "%.*s", (int)length, at);
		if (*at == '{' || *at == '}') {
			operands.has_list = true;
			in_list = *at == '{';
		} else if (*at == '[' && isdigit(at[1])) {
			operands.first_has_lane |= !separators;
		} else if (*at == '[' || *at == ']') {
			operands.advances |= in_brackets && at[1];
			operands.has_memory |= in_brackets = *at == '[';
		} else if (*at == ',') {
			separators += !in_list;
			length++;
		} else if (read_register(word, &named, class)) {
			note_register(&operands, named, in_brackets);
			shown = class;
		} else if (*at != ' ' && *at != '!') {
			operands.has_number |= *at == '#';
			shown = class_of_word(word, at + length);
		}
		snprintf(form + used, FORM_SIZE - used, "%s", shown);
		at += length;
	}
	return operands;
}

/* Of too many, those that come last are left out. */
static bool note(uint8_t registers[MOST_OPERANDS], uint8_t number)
{
	for (int index = 0; index < MOST_OPERANDS; index++) {
		if (!registers[index] || registers[index] == number) {
			registers[index] = number;
			return true;
		}
	}
	return false;
}

/* The last comes first, since that is the index of a lookup in a table. */
static void note_reads(struct operation *operation, const struct operands *operands, size_t first, size_t end)
{
	while (end > first)
		note(operation->reads, operands->data[--end].number);
}

static void note_writes(struct operation *operation, const struct operands *operands, size_t first, size_t end)
{
	for (; first < end; first++)
		if (!note(operation->writes, operands->data[first].number))
			operation->asides[1] = (struct aside){ operands->data[first].number, { operation->writes[0] } };
}

/* Returns that of `count` registers. QEMU moves a list by its elements, and a pair of vectors singly. */
static uint8_t note_size(struct operation *operation, const char *name, const struct operands *operands, size_t count)
{
	struct named last = operands->data[operands->data_count - 1];
	bool replicates = operands->has_list && name[3] == 'r';
	uint8_t each = replicates ? last.element : last.size, access;

	if (!operation->vector && is_among(name, "*[bh] *sw"))
		each = bytes_of(name[strlen(name) - 1]);
	if (!operands->has_list)
		access = operation->vector ? each : each * count;
	else
		access = name[2] == '1' && each > last.element ? sizeof(uint64_t) : last.element;
	operation->last_part = each * count - access;
	return each * count;
}

static void note_access(struct operation *operation, const char *name, const struct operands *operands)
{
	size_t count = operands->data_count;

	if (*name == 'c') {
		note_reads(operation, operands, 0, count);
		note_writes(operation, operands, 0, count / 2);
		operation->loads = operation->stores = note_size(operation, name, operands, count / 2);
	} else if (is_among(name, "swp* " ARITHMETIC_ON_MEMORY)) {
		note_reads(operation, operands, 0, 1);
		note_writes(operation, operands, 1, count);
		operation->loads = operation->stores = note_size(operation, name, operands, 1);
	} else if (*name == 's') {
		size_t status = is_among(name, "stx* stlx*");

		note_writes(operation, operands, 0, status);
		note_reads(operation, operands, status, count);
		operation->stores = note_size(operation, name, operands, count - status);
	} else {
		note_reads(operation, operands, 0, operands->first_has_lane ? count : 0);
		note_writes(operation, operands, 0, count);
		operation->loads = note_size(operation, name, operands, count);
		operation->only_loads = !operation->vector && strcmp(name, "ldpsw");
	}
}

static void note_computation(struct operation *operation, const char *name, const struct operands *operands)
{
	size_t results = operands->data_count && !is_among(name, WITHOUT_RESULT);
	bool with_constant = operation->vector && operands->has_number && is_among(name, "orr bic");

	if (results && (operands->first_has_lane || with_constant || is_among(name, MERGING)))
		note_reads(operation, operands, 0, 1);
	if (is_among(name, READING_FLAGS))
		note(operation->reads, FLAGS);
	note_reads(operation, operands, results, operands->data_count);
	note_writes(operation, operands, 0, results);
	if (is_among(name, SETTING_FLAGS))
		note(operation->writes, FLAGS);
}

static void describe(const cs_insn *decoded, struct operation *operation)
{
	const char *name = strncmp(decoded->mnemonic, "b.", 2) ? decoded->mnemonic : "b.cond";
	enum ending ending = decode_ending(decoded->bytes, decoded->size);
	uint32_t word = word_of(decoded->bytes);

	snprintf(operation->form, FORM_SIZE, "%s%s", name, *decoded->op_str ? " " : "");
	struct operands operands = read_operands(decoded->op_str, operation->form);

	for (size_t index = 0; index < operands.data_count; index++)
		operation->vector |= operands.data[index].number >= VECTORS;
	operation->address[0] = zeroes_line(word) ? operands.data[0].number : operands.address[0].number;
	operation->address[1] = operands.address[1].number;
	/* Nothing waits for a line that is zeroed, either. */
	if ((operation->prefetches = zeroes_line(word) || is_among(name, "prf*")))
		operation->loads = 1;
	else if (operands.data_count && (operands.has_memory || is_among(name, "ldr*")))
		note_access(operation, name, &operands);
	else
		note_computation(operation, name, &operands);
	if (operands.advances)
		operation->asides[0] = (struct aside){ operation->address[0], { operation->address[0], operands.step } };
	if (ending == CALL || ending == INDIRECT_CALL)
		note(operation->writes, GENERAL + 30);
	else if (ending == RETURN && !operands.data_count)
		note(operation->reads, GENERAL + 30);
	operation->fuses = is_among(name, "cm[pn] tst");
	operation->branches = !strcmp(name, "b.cond");
	operation->jumps = !strcmp(name, "b") || (ending != GOES_ON && ending != BRANCH && ending != LEAVES_KERNEL);
}

/* Programs have most words many times over, and Capstone is slow. */
size_t decode_operation(const uint8_t *code, size_t size, bool starts_block __attribute__((unused)),
			struct operation *operation)
{
	static struct { uint32_t word; struct operation operation; } known[1 << 14];

	*operation = (struct operation){ .form = "unknown" };
	if (size < INSTRUCTION_SIZE || !word_of(code))
		return 0;
	typeof(*known) *kept = &known[word_of(code) * 0x9e3779b9 >> 18];

	if (kept->word != word_of(code)) {
		const cs_insn *decoded = disassemble(code, INSTRUCTION_SIZE);

		if (!decoded)
			return 0;
		describe(decoded, operation);
		*kept = (typeof(*kept)){ word_of(code), *operation };
	}
	*operation = kept->operation;
	return INSTRUCTION_SIZE;
}
