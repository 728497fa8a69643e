include Makefile

# A source in which opcache is no longer a shared library needs neither.
OPCACHE_OBJS = $(if $(shared_objects_opcache),opcache.lo $(shared_objects_opcache))
WRAPS = -Wl,--wrap=zend_startup_extensions,--wrap=fcntl
OPCACHE_FLAGS = $(if $(shared_objects_opcache),$(WRAPS) $(filter -l% -L%,$(OPCACHE_SHARED_LIBADD)))

opcache.lo: $(FILES)/opcache.c
	$(CC) $(COMMON_FLAGS) $(EXTRA_CFLAGS) -c -o $@ $<

library: $(PHP_GLOBAL_OBJS) $(PHP_SAPI_OBJS) $(PHP_EMBED_OBJS) $(OPCACHE_OBJS)
	mkdir $(OUT)/lib
	ar qcs $(OUT)/lib/libphp.a $^
	echo $(filter -l% -L%,$(EXTRA_LIBS) $(ZEND_EXTRA_LIBS)) -lstdc++ $(OPCACHE_FLAGS) >$(OUT)/ldflags

interpreter: $(PHP_GLOBAL_OBJS) $(PHP_BINARY_OBJS) $(PHP_CLI_OBJS) $(OPCACHE_OBJS)
	$(CXX) $(LINK_FLAGS) -fuse-ld=lld -o $(OUT)/interpreter $^ $(EXTRA_LIBS) $(ZEND_EXTRA_LIBS) \
	    $(OPCACHE_FLAGS)
