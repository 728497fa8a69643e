include Makefile

library: $(PHP_GLOBAL_OBJS) $(PHP_SAPI_OBJS)
	mkdir $(OUT)/lib
	ar qcs $(OUT)/lib/libphp.a $^
	echo $(filter -l% -L%,$(EXTRA_LIBS) $(ZEND_EXTRA_LIBS)) -lstdc++ >$(OUT)/ldflags

interpreter: $(PHP_GLOBAL_OBJS) $(PHP_BINARY_OBJS) $(PHP_CLI_OBJS)
	$(CXX) $(LINK_FLAGS) -fuse-ld=lld -o $(OUT)/interpreter $^ $(EXTRA_LIBS) $(ZEND_EXTRA_LIBS)
