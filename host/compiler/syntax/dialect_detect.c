/*
 * Tells AT&T from Intel syntax. The assembler cannot: in Intel syntax it accepts `add %rax, %rbx`
 * and silently reverses the operands, and in AT&T syntax it reads `rax` as a symbol.
 */
#include "host/compiler/isa/isa.h"
#include "host/compiler/syntax/dialect.h"
#include "host/compiler/syntax/statement.h"

#include <ctype.h>

struct detector {
    struct syntax_evidence evidence;
    bool has_percent_operand, has_dollar_operand, has_bracket;
    bool has_dollar_symbol; /* the text defines a symbol that starts with '$' */
    bool has_macros;        /* so a bare register or a '%' may be a macro's argument */
};

/* Returns true for a register that no program would use as the name of a function or variable. */
static bool is_wide_register(const char *word)
{
    size_t length = word_get_length(word);
    bool is_candidate = strchr("erER", *word) || (length > 3 && !strncasecmp(word + 1, "mm", 2));
    return length > 1 && length < 6 && is_candidate && !word_is_one_of(word, WORDS("es")) &&
           x86_is_register(word, length);
}

/* Examines the word or punctuation at `cursor`. `previous` is ',' at the start of an operand. */
static void examine_token(struct detector *detector, const char *cursor, char previous,
                          bool is_branch)
{
    struct syntax_evidence *evidence = &detector->evidence;
    const char *next = word_skip_blanks(cursor + word_get_length(cursor));
    if (*cursor == '%') {
        if (!evidence->att_word && x86_is_register(cursor + 1, word_get_length(cursor + 1)))
            evidence->att_word = cursor + 1;
        detector->has_percent_operand |= (previous == ',' || previous == '(') &&
                                         (isalpha((unsigned char)cursor[1]) || cursor[1] == '\\');
    } else if (*cursor == '$') {
        detector->has_dollar_operand |= previous == ',' && !is_branch && cursor[1] != '$' &&
                                        (word_get_length(cursor) > 1 || cursor[1] == '(');
    } else if (*cursor == '[') {
        detector->has_bracket = true;
    } else if (!evidence->intel_word && is_wide_register(cursor) &&
               (previous == '[' || (previous == ',' && strchr(",;\n{", *next)))) {
        evidence->intel_word = cursor;
    }
}

static void examine_statement(struct detector *detector, const struct statement *statement)
{
    const char *mnemonic = statement->mnemonic;
    const char *cursor = word_skip_blanks(mnemonic + word_get_length(mnemonic));
    bool is_directive = *mnemonic == '.' || strncasecmp(mnemonic, "bc_", 3) == 0;
    bool is_branch = tolower((unsigned char)*mnemonic) == 'j' ||
                     word_is_one_of(mnemonic, WORDS("call", "loop", "loope", "loopne"));
    detector->has_macros |= word_is_one_of(mnemonic, WORDS(".macro", ".include", ".altmacro"));
    detector->has_dollar_symbol |= *statement->start == '$' || (*mnemonic == '.' && *cursor == '$');
    for (char previous = ','; cursor < statement->end;) {
        if (!is_directive || *cursor == '%')
            examine_token(detector, cursor, is_directive ? ' ' : previous, is_branch);
        previous = *cursor;
        cursor = word_skip_blanks(cursor + MAX(word_get_length(cursor), 1));
    }
}

struct syntax_evidence dialect_detect_syntax(const char *masked)
{
    struct detector detector = {};
    struct syntax_evidence *evidence = &detector.evidence;
    for (struct statement statement; statement_read_next(&masked, &statement);) {
        if (word_is_one_of(statement.mnemonic,
                           WORDS(".att_syntax", ".intel_syntax", DIALECT_DETECT, DIALECT_RESET)))
            break;
        examine_statement(&detector, &statement);
    }
    if (evidence->att_word)
        evidence->syntax = evidence->intel_word && !detector.has_macros ? SYNTAX_MIXED : SYNTAX_ATT;
    else if (evidence->intel_word || detector.has_bracket)
        evidence->syntax = SYNTAX_INTEL;
    else if ((detector.has_percent_operand && !detector.has_macros) ||
             (detector.has_dollar_operand && !detector.has_dollar_symbol))
        evidence->syntax = SYNTAX_ATT;
    return *evidence;
}
