# js/script as C strings, so that the sandbox uses the same code as the host. Imports and comments
# are dropped, and spaces that only take room.

SCRIPT_HEADERS := $(patsubst %,build/generated/script/%.h,outline body advice console)

build/generated/script/%.h: js/script/%.ts mk/script.mk | build/stamps/js
	$(call step,EMBED)
	$(Q){ echo "#define SCRIPT_$$(echo $* | tr a-z A-Z) \\" && \
	    sed -E -e 's/^ +//; /^(import |\/\/|\/\*|\*)/d; s/^export //' \
	        -e 's/ (=|=>|&&|\|\||===|!==|\?\?) /\1/g' \
	        -e 's/[\\"?]/\\&/g; s/[^;{}]$$/&\\n/; s/.*/"&" \\/' dist/script/$*.js && \
	    echo; } >$@.part && mv $@.part $@

SANDBOX_CPPFLAGS += -Ibuild/generated
$(foreach user,cell/source globals/console,build/wasm/sandbox/$(user).o build/tidy/sandbox/$(user).ok): \
    $(SCRIPT_HEADERS)
