/* A folder as a series of parcels: how a build travels to a node, and a campaign into a backup. */
#pragma once

#include "proto/codec.h"

enum { PARCEL_SIZE_FULL = 1024 * 1024, PARCEL_PIECES_MAX = 256 };

typedef enum { PIECE_FOLDER, PIECE_FILE, PIECE_PROGRAM, PIECE_LINK, PIECE_KIND_COUNT } PieceKind;

typedef struct {
    char *path; /* within the folder */
    PieceKind kind;
    uint64_t offset;
    Buffer bytes; /* a part of the file, or where the link points */
} Piece;

/* {0} is the start. */
typedef struct {
    uint64_t entry;
    uint64_t offset;
} ParcelPlace;

typedef struct {
    Piece *pieces;
    ParcelPlace next;
    bool more;
} Parcel;

extern const Shape PLACE_FIELDS[], PARCEL_FIELDS[];

/* For a parcel outside a message. Unpacking fills in a zeroed one, to be freed even on failure. */
bool parcel_pack(const Parcel *parcel, Buffer *packed, Error *error);
bool parcel_unpack(Parcel *parcel, const Buffer *packed, Error *error);
void parcel_free(Parcel *parcel);

/* Appends to a growable array `path` within `root` and all below it, each folder before what it
 * holds; with "", all that `root` holds. The order is the same on every machine. */
bool parcel_list(const char *root, const char *path, char ***paths, Error *error);
/* Fills a zeroed parcel from a place in such a list. */
bool parcel_read(Parcel *parcel, const char *root, char **paths, ParcelPlace place, Error *error);
/* Whatever the parcel says, it writes nothing outside `root`. */
bool parcel_write(const Parcel *parcel, const char *root, Error *error);
