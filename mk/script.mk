# js/script as C strings, so that cells read a script by the same code as plans. Imports and
# comments are dropped, and spaces that only take room.

SCRIPT_PARTS := outline body advice

build/generated/script.h: $(SCRIPT_PARTS:%=js/script/%.ts) mk/script.mk | build/stamps/js
	$(call step,EMBED)
	$(Q)for part in $(SCRIPT_PARTS); do \
	    echo "static const char script_$$part[] ="; \
	    sed -E -e 's/^ +//; /^(import |\/\/|\/\*|\*)/d; s/^export //' \
	        -e 's/ (=|=>|&&|\|\||===|!==|\?\?) /\1/g' \
	        -e 's/[\\"?]/\\&/g; s/[^;{}]$$/&\\n/; s/.*/"&"/' dist/script/$$part.js || exit; \
	    echo ';'; \
	done >$@.part && mv $@.part $@

SANDBOX_CPPFLAGS += -Ibuild/generated
build/wasm/sandbox/cell/source.o build/tidy/sandbox/cell/source.ok: build/generated/script.h
