/* A host plugin with one import:
 *
 *     (import "example" "sum_bytes" (func (param $address i32) (param $length i32) (result i32)))
 *
 * Use it with `wjit --plugin ./host-plugin.so MODULE`. */
#include <wjit/plugin.h>

static wj_error *sum_bytes(void *data, wj_instance *caller, wj_slot *slots) {
    const wj_plugin_host *host = data;
    size_t size = 0;
    const uint8_t *memory = host->instance_memory(caller, &size);
    uint64_t address = slots[0].i32;
    uint64_t length = slots[1].i32;
    if (address + length > size) return host->error_host("sum_bytes: the bytes lie outside memory");

    uint32_t sum = 0;
    for (uint64_t i = 0; i < length; i++) sum += memory[address + i];
    slots[0].i32 = sum;
    return NULL;
}

static wj_error *attach(const wj_plugin_host *host, wj_store *store, const wj_environment *environment, void **state) {
    (void)environment;
    (void)state;
    return host->define_function(store, "example", "sum_bytes", "ii:i", sum_bytes, (void *)host);
}

const wj_plugin wjit_plugin = {
    .size = sizeof(wj_plugin),
    .abi_version = WJ_ABI_VERSION,
    .name = "example",
    .version = "1.0",
    .attach = attach,
};
