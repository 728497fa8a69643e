#include "worker/seed/template.h"

#include <ctype.h>

static bool is_space(char byte)
{
    return byte == ' ' || byte == '\t';
}

static bool looks_like_placeholder(Text text)
{
    size_t end = 1;
    while (end < text.size &&
           (islower((unsigned char)text.bytes[end]) || isdigit((unsigned char)text.bytes[end])))
        end++;
    return text.bytes[0] == '{' && end > 1 && end < text.size && text.bytes[end] == '}';
}

static void copy_byte(Quote *quote)
{
    Text rest = text_after(quote->source, quote->copied++);
    if (looks_like_placeholder(rest))
        buffer_add_string(&quote->template, "{brace}");
    else
        buffer_add_byte(&quote->template, rest.bytes[0]);
}

static void trim(Buffer *template, const char *bytes)
{
    while (template->size > 0 && template->data[template->size - 1] != '\0' &&
           strchr(bytes, template->data[template->size - 1]))
        buffer_truncate(template, template->size - 1);
}

/* What follows a body begins a line. */
static void leave_body(Quote *quote)
{
    if (quote->follows_body)
        buffer_add_byte(&quote->template, '\n');
    quote->follows_body = false;
}

void quote_copy(Quote *quote, size_t end)
{
    const char *source = quote->source.bytes;
    while (quote->copied < end) {
        char byte = source[quote->copied];
        if (quote->follows_body && (isspace((unsigned char)byte) || byte == ';')) {
            quote->copied++;
            continue;
        }
        leave_body(quote);
        copy_byte(quote);
        for (size_t i = 0; byte == '\n' && i < quote->indentation && quote->copied < end &&
                           is_space(source[quote->copied]);
             i++)
            quote->copied++;
    }
}

void quote_copy_exactly(Quote *quote, size_t end)
{
    leave_body(quote);
    while (quote->copied < end) {
        if (quote->source.bytes[quote->copied] == '\n') {
            buffer_add_string(&quote->template, "{newline}");
            quote->copied++;
        } else {
            copy_byte(quote);
        }
    }
}

void quote_skip(Quote *quote, size_t start, size_t end)
{
    quote_copy(quote, start);
    quote->copied = MAX(quote->copied, end);
}

void quote_hole(Quote *quote, size_t start, size_t end, Variable value)
{
    quote_skip(quote, start, end);
    leave_body(quote);
    buffer_printf(&quote->template, "{%zu}", arrlenu(quote->holes));
    arrput(quote->holes, value);
}

void quote_body(Quote *quote, size_t start, size_t end, Variable body)
{
    quote_copy(quote, start);
    trim(&quote->template, " \t\n");
    quote_hole(quote, start, end, body);
    quote->follows_body = true;
}

void quote_free(Quote *quote)
{
    buffer_free(&quote->template);
    arrfree(quote->holes);
}
