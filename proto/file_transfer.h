/* A folder as a series of chunks: how a build travels to a node, and a campaign into a backup. */
#pragma once

#include "proto/codec.h"

enum { CHUNK_SIZE_FULL = 1024 * 1024, CHUNK_PIECES_MAX = 256 };

typedef enum { PIECE_FOLDER, PIECE_FILE, PIECE_PROGRAM, PIECE_LINK, PIECE_KIND_COUNT } PieceKind;

typedef struct {
    char *path; /* within the folder */
    PieceKind kind;
    uint64_t offset;
    Buffer bytes;      /* a part of the file, or where the link points */
    uint64_t modified; /* a file's time in seconds, by which caches of bytecode go; or 0 */
} Piece;

/* {0} is the start. */
typedef struct {
    uint64_t entry;
    uint64_t offset;
} ChunkPlace;

typedef struct {
    Piece *pieces;
    ChunkPlace next;
    bool more;
} Chunk;

extern const Schema PLACE_FIELDS[], CHUNK_FIELDS[];

/* For a chunk outside a message. Unpacking fills in a zeroed one, to be freed even on failure. */
bool chunk_pack(const Chunk *chunk, Buffer *packed, Error *error);
bool chunk_unpack(Chunk *chunk, const Buffer *packed, Error *error);
void chunk_free(Chunk *chunk);

/* Appends to a growable array `path` within `root` and all below it, each folder before what it
 * holds; with "", all that `root` holds. The order is the same on every machine. */
bool chunk_list(const char *root, const char *path, char ***paths, Error *error);
/* Fills a zeroed chunk from a place in such a list. */
bool chunk_read(Chunk *chunk, const char *root, char **paths, ChunkPlace place, Error *error);
/* Whatever the chunk says, it writes nothing outside `root`. */
bool chunk_write(const Chunk *chunk, const char *root, Error *error);
