#include "proto/file_transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/containers.h"
#include "common/files.h"

const Schema PLACE_FIELDS[] = {
    FIELD(ChunkPlace, entry, SCHEMA_COUNT),
    FIELD(ChunkPlace, offset, SCHEMA_COUNT),
    {0},
};

static const Schema PIECE_FIELDS[] = {
    FIELD(Piece, path, SCHEMA_STRING, PATH_MAX),
    FIELD(Piece, kind, SCHEMA_UINT32, PIECE_KIND_COUNT - 1),
    FIELD(Piece, offset, SCHEMA_COUNT),
    FIELD(Piece, bytes, SCHEMA_BYTES, CHUNK_SIZE_FULL),
    FIELD(Piece, modified, SCHEMA_COUNT, .optional = true),
    {0},
};
static const Schema PIECE = STRUCT_OF("piece", PIECE_FIELDS);

const Schema CHUNK_FIELDS[] = {
    FIELD(Chunk, pieces, SCHEMA_LIST, CHUNK_PIECES_MAX, &PIECE, sizeof(Piece)),
    FIELD(Chunk, next, SCHEMA_STRUCT, .parts = PLACE_FIELDS),
    FIELD(Chunk, more, SCHEMA_BOOL),
    {0},
};
static const Schema CHUNK = STRUCT_OF("chunk", CHUNK_FIELDS);

bool chunk_pack(const Chunk *chunk, Buffer *packed, Error *error)
{
    buffer_clear(packed);
    return schema_pack(&CHUNK, chunk, packed, error);
}

bool chunk_unpack(Chunk *chunk, const Buffer *packed, Error *error)
{
    return schema_unpack(&CHUNK, chunk, &READER_OF(packed), error);
}

void chunk_free(Chunk *chunk)
{
    schema_free(&CHUNK, chunk);
}

bool chunk_list(const char *root, const char *path, char ***paths, Error *error)
{
    AUTO_FREE char *whole = string_format("%s/%s", root, path);
    AUTO_STRINGS char **names = NULL;
    struct stat status;
    bool ok =
        (lstat(whole, &status) == 0 && (!S_ISDIR(status.st_mode) || folder_list(whole, &names))) ||
        fail_errno(error, "cannot read %s", whole);
    if (ok && *path)
        arrput(*paths, string_copy(path));
    array_each (name, names) {
        AUTO_FREE char *child = string_format("%s%s%s", path, *path ? "/" : "", *name);
        ok = ok && chunk_list(root, child, paths, error);
    }
    return ok;
}

static ssize_t read_part(const char *path, char *bytes, size_t size, uint64_t offset)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    return file < 0 ? -1 : TEMP_FAILURE_RETRY(pread(file, bytes, size, (off_t)offset));
}

/* Sets errno on failure. */
static bool read_piece(Piece *piece, const char *path, size_t room, bool *ends)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return false;
    if (S_ISDIR(status.st_mode))
        return true;
    bool is_link = S_ISLNK(status.st_mode);
    size_t size = is_link ? PATH_MAX : MIN(room, (size_t)status.st_size);
    buffer_reserve(&piece->bytes, size);
    ssize_t got = is_link ? readlink(path, piece->bytes.data, size)
                          : read_part(path, piece->bytes.data, size, piece->offset);
    if (got < 0)
        return false;
    piece->bytes.size = (size_t)got;
    piece->bytes.data[got] = '\0';
    piece->kind = is_link ? PIECE_LINK : (status.st_mode & S_IXUSR ? PIECE_PROGRAM : PIECE_FILE);
    piece->modified = (uint64_t)MAX(status.st_mtime, 0);
    *ends = is_link || got == 0 || piece->offset + (size_t)got >= (size_t)status.st_size;
    return true;
}

bool chunk_read(Chunk *chunk, const char *root, char **paths, ChunkPlace place, Error *error)
{
    bool ok = true;
    for (size_t size = 0; ok && place.entry < arrlenu(paths) && size < CHUNK_SIZE_FULL &&
                          arrlen(chunk->pieces) < CHUNK_PIECES_MAX;) {
        Piece piece = {string_copy(paths[place.entry]), PIECE_FOLDER, place.offset};
        AUTO_FREE char *path = string_format("%s/%s", root, piece.path);
        bool ends = true;
        ok = read_piece(&piece, path, CHUNK_SIZE_FULL - size, &ends) ||
             fail_errno(error, "cannot read %s", path);
        arrput(chunk->pieces, piece);
        size += piece.bytes.size;
        place = (ChunkPlace){place.entry + ends, ends ? 0 : place.offset + piece.bytes.size};
    }
    chunk->next = place;
    chunk->more = place.entry < arrlenu(paths);
    return ok;
}

/* Opens the folder that holds `*path`, through no link and no "..", and leaves its last name. */
static int open_parent(const char *root, char **path)
{
    int folder = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    while (folder >= 0) {
        char *name = strsep(path, "/");
        bool is_plain = *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
        if (is_plain && !*path) {
            *path = name;
            break;
        }
        int parent = folder;
        errno = EINVAL;
        folder =
            is_plain ? openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
        close(parent);
    }
    return folder;
}

/* A file only grows by what is sent, so a small chunk cannot make a huge one. */
static bool write_part(const Piece *piece, int folder, const char *name)
{
    int flags = O_WRONLY | O_NOFOLLOW | O_CLOEXEC | (piece->offset == 0 ? O_CREAT | O_EXCL : 0);
    int file = openat(folder, name, flags, piece->kind == PIECE_PROGRAM ? 0777 : 0666);
    if (file < 0)
        return false;
    errno = EINVAL;
    bool ok = (uint64_t)lseek(file, 0, SEEK_END) == piece->offset &&
              descriptor_write(file, piece->bytes.data, piece->bytes.size);
    if (piece->modified)
        futimens(file, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {(time_t)piece->modified}});
    return close(file) == 0 && ok;
}

static bool write_piece(const Piece *piece, int folder, const char *name)
{
    if (piece->kind == PIECE_FOLDER)
        return mkdirat(folder, name, 0777) == 0;
    if (piece->kind == PIECE_LINK)
        return symlinkat(buffer_string(&piece->bytes), folder, name) == 0;
    return write_part(piece, folder, name);
}

bool chunk_write(const Chunk *chunk, const char *root, Error *error)
{
    array_each (piece, chunk->pieces) {
        AUTO_FREE char *path = string_copy(piece->path);
        char *name = path;
        AUTO_CLOSE int folder = open_parent(root, &name);
        if (folder < 0 || !write_piece(piece, folder, name))
            return fail_errno(error, "cannot write %s/%s", root, piece->path);
    }
    return true;
}
