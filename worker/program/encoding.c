#include "worker/program/encoding.h"

#include <msgpack.h>

#include "proto/msgpack_reader.h"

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

static bool read_instruction(MsgpackReader *reader, Program *program)
{
    uint64_t opcode, count, operand;
    MsgpackReader text;
    if (!msgpack_read_unsigned(reader, &opcode) || opcode >= OPCODE_COUNT ||
        !msgpack_read_binary(reader, &text) || !msgpack_read_unsigned(reader, &count) ||
        count > OPERANDS_MAX)
        return false;
    program_append(program, (Opcode)opcode, (Text){(const char *)text.next, text.left}, count);
    for (; count > 0; count--) {
        if (!msgpack_read_unsigned(reader, &operand) || operand > INSTRUCTIONS_MAX)
            return false;
        arrput(program->operands, (Variable)operand);
    }
    return true;
}

bool program_decode(Program *program, Text bytes, Error *error)
{
    MsgpackReader reader = {(const uint8_t *)bytes.bytes, bytes.size};
    uint64_t version;
    program_clear(program);
    if (!msgpack_read_unsigned(&reader, &version) || version != ENCODING_VERSION)
        return fail(error, "the program is not in version %d of the encoding", ENCODING_VERSION);
    bool ok = true;
    while (ok && reader.left > 0 && program_length(program) <= INSTRUCTIONS_MAX)
        ok = read_instruction(&reader, program) ||
             fail(error, "the program is garbled at byte %zu", bytes.size - reader.left);
    ok = ok && program_validate(program, error);
    if (!ok)
        program_clear(program);
    return ok;
}
