#include "worker/program/encoding.h"

#include <msgpack.h>

static int add_bytes(void *buffer, const char *bytes, size_t size)
{
    buffer_add(buffer, bytes, size);
    return 0;
}

void program_encode(const Program *program, Buffer *bytes)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, bytes, add_bytes);
    msgpack_pack_int(&packer, ENCODING_VERSION);
    for (Variable at = 0; at < program_length(program); at++) {
        Text text = program_text(program, at);
        msgpack_pack_unsigned_int(&packer, program_opcode(program, at));
        msgpack_pack_bin_with_body(&packer, text.bytes, text.size);
        msgpack_pack_uint64(&packer, program_operand_count(program, at));
        for (size_t i = 0; i < program_operand_count(program, at); i++)
            msgpack_pack_uint16(&packer, program_operand(program, at, i));
    }
}

typedef struct {
    Text bytes;
    size_t offset;
    msgpack_zone zone;
} Reader;

static bool read_value(Reader *reader, msgpack_object_type type, msgpack_object *value)
{
    if (reader->offset == reader->bytes.size)
        return false;
    /* Arrays and maps are refused here, since msgpack-c allocates whatever size their header
     * claims. */
    uint8_t tag = (uint8_t)reader->bytes.bytes[reader->offset];
    if ((tag >= 0x80 && tag <= 0x9f) || (tag >= 0xdc && tag <= 0xdf))
        return false;
    return msgpack_unpack(reader->bytes.bytes, reader->bytes.size, &reader->offset, &reader->zone,
                          value) > 0 &&
           value->type == type;
}

static bool read_number(Reader *reader, size_t max, size_t *number)
{
    msgpack_object value;
    if (!read_value(reader, MSGPACK_OBJECT_POSITIVE_INTEGER, &value) || value.via.u64 > max)
        return false;
    *number = value.via.u64;
    return true;
}

static bool read_instruction(Reader *reader, Program *program)
{
    size_t opcode, count;
    msgpack_object text;
    if (!read_number(reader, OPCODE_COUNT - 1, &opcode) ||
        !read_value(reader, MSGPACK_OBJECT_BIN, &text) ||
        !read_number(reader, OPERANDS_MAX, &count))
        return false;
    Instruction instruction = {
        .opcode = (uint8_t)opcode,
        .operand_count = (uint8_t)count,
        .first_operand = (uint32_t)arrlen(program->operands),
        .text_start = (uint32_t)program->text.size,
        .text_size = text.via.bin.size,
    };
    arrput(program->instructions, instruction);
    buffer_add(&program->text, text.via.bin.ptr, text.via.bin.size);
    for (size_t i = 0, operand; i < count; i++) {
        if (!read_number(reader, INSTRUCTIONS_MAX, &operand))
            return false;
        arrput(program->operands, (Variable)operand);
    }
    return true;
}

static bool read_program(Reader *reader, Program *program, Error *error)
{
    size_t version;
    if (!read_number(reader, SIZE_MAX, &version) || version != ENCODING_VERSION)
        return fail(error, "the program is not in version %d of the encoding", ENCODING_VERSION);
    while (reader->offset < reader->bytes.size && program_length(program) <= INSTRUCTIONS_MAX)
        if (!read_instruction(reader, program))
            return fail(error, "the program is garbled at byte %zu", reader->offset);
    return program_validate(program, error);
}

bool program_decode(Program *program, Text bytes, Error *error)
{
    enum { ZONE_SIZE = 64 };
    Reader reader = {.bytes = bytes};
    program_clear(program);
    if (!msgpack_zone_init(&reader.zone, ZONE_SIZE))
        return fail(error, "out of memory");
    bool ok = read_program(&reader, program, error);
    msgpack_zone_destroy(&reader.zone);
    if (!ok)
        program_clear(program);
    return ok;
}
