/* A rising list of edges as the gaps between them, seven bits to a byte: about a byte an edge. */
#pragma once

#include "common/buffer.h"
#include "proto/msgpack_reader.h"

/* `edges` is a growable array. Both fail unless the edges rise and stay below `limit`. */
bool edges_encode(const uint32_t *edges, uint32_t limit, Buffer *encoded);
bool edges_decode(MsgpackReader encoded, uint32_t limit, uint32_t **edges);
