/* A script's variables are globals, so that a question can see them. */
#include <stdlib.h>
#include <string.h>

#include <lauxlib.h>
#include <lualib.h>

#include "worker/driver/driver.h"

/* Lua 5.1 and LuaJIT. */
#if LUA_VERSION_NUM < 502
#define lua_rawlen lua_objlen
#define lua_pushglobaltable(state) lua_pushvalue(state, LUA_GLOBALSINDEX)
#endif

/* What stays at the bottom of the stack. */
enum { HANDLER = 1, GLOBALS, LASTING_GLOBALS };

static lua_State *lua;
static int failed_line;

/* Finding a level takes time in proportion to it, and an overflowed stack has 200,000. */
static int outermost_level(lua_State *state)
{
    lua_Debug frame;
    int present = 0;
    int absent = 1;
    while (lua_getstack(state, absent, &frame))
        absent *= 2;
    while (absent - present > 1) {
        int middle = present + (absent - present) / 2;
        *(lua_getstack(state, middle, &frame) ? &present : &absent) = middle;
    }
    return present;
}

static int note_line(lua_State *state)
{
    lua_Debug frame;
    if (lua_getstack(state, outermost_level(state), &frame) && lua_getinfo(state, "l", &frame))
        failed_line = frame.currentline;
    return 1;
}

static void reply_with_top(void)
{
    if (lua_type(lua, -1) == LUA_TSTRING)
        driver_reply(lua_tostring(lua, -1), lua_rawlen(lua, -1));
}

static void report_error(int status)
{
    const char *kind = status == LUA_ERRSYNTAX ? "SyntaxError: " : "RuntimeError: ";
    driver_reply(kind, strlen(kind));
    reply_with_top();
    driver_blame(failed_line);
}

static bool evaluate(const char *source, size_t size, bool replies)
{
    failed_line = 0;
    int status = luaL_loadbuffer(lua, source, size, "=script");
    if (status == LUA_OK)
        status = lua_pcall(lua, 0, 1, HANDLER);
    lua_sethook(lua, NULL, 0, 0);
    if (status != LUA_OK)
        report_error(status);
    else if (replies)
        reply_with_top();
    lua_settop(lua, LASTING_GLOBALS);
    return status == LUA_OK;
}

static void copy_fields(int from, int to)
{
    for (lua_pushnil(lua); lua_next(lua, from); lua_rawset(lua, to)) {
        lua_pushvalue(lua, -2);
        lua_insert(lua, -2);
    }
}

/* The mode in which the `lua` command runs its collector. */
static void reset_collector(void)
{
    lua_gc(lua, LUA_GCRESTART, 0);
#if LUA_VERSION_NUM >= 504
    lua_gc(lua, LUA_GCGEN, 0, 0);
#endif
    lua_gc(lua, LUA_GCCOLLECT, 0);
}

static void forget(void)
{
    lua_pushnil(lua);
    lua_setmetatable(lua, GLOBALS);
    for (lua_pushnil(lua); lua_next(lua, GLOBALS); lua_rawset(lua, GLOBALS)) {
        lua_copy(lua, -2, -1);
        lua_pushnil(lua);
    }
    copy_fields(LASTING_GLOBALS, GLOBALS);
    reset_collector();
}

static bool run(const char *source, size_t size)
{
    return evaluate(source, size, false);
}

static bool load(const char *source, size_t size)
{
    bool ok = run(source, size);
    copy_fields(GLOBALS, LASTING_GLOBALS);
    reset_collector();
    return ok;
}

static bool ask(const char *source, size_t size)
{
    (void)size;
    const char *statement = lua_pushfstring(lua, "return %s", source);
    return evaluate(statement, strlen(statement), true);
}

static void finish(void)
{
    lua_close(lua);
}

int main(void)
{
    static const char start[] = "arg = {} math.randomseed(0)";
    lua = luaL_newstate();
    if (!lua)
        return EXIT_FAILURE;
    luaL_openlibs(lua);
    lua_pushcfunction(lua, note_line);
    lua_pushglobaltable(lua);
    lua_newtable(lua);
    if (!load(start, sizeof start - 1))
        return EXIT_FAILURE;
    driver_serve(&(Interpreter){load, run, ask, forget, .finish = finish});
}
