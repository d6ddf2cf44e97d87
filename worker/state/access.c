#include "worker/state/access.h"

#include "worker/state/driver.h"
#include "worker/state/indexing.h"
#include "worker/state/option.h"

#include <inttypes.h>
#include <string.h>

static struct memory *memory_of(struct machine *machine) { return &driver_of(machine)->state->memory; }
static unsigned offset_of(uint64_t address) { return address % PAGE_BYTES; }
static unsigned within_page(uint64_t address, uint64_t size) {
    return (unsigned)MIN(size, PAGE_BYTES - offset_of(address));
}

/* NOLINTBEGIN(misc-no-recursion): the page is mapped before it is filled, so this nests once. */
bool access_invent_page(struct machine *machine, uint64_t address) {
    struct driver *driver = driver_of(machine);
    uint64_t page = page_floor(address);
    if (!(driver->state->options & OPTION_SYMBOL_FILL_UNCONSTRAINED_MEMORY) || !page || page >= PRIVATE_BASE)
        return false;
    char name[32];
    g_snprintf(name, sizeof name, "memory:%#" PRIx64, page);
    driver_using_symbol(driver);
    uint32_t first = driver_symbol(driver, name, PAGE_BYTES);
    machine_assume(machine, "unknown data in memory that is not mapped");
    access_map(machine, (struct region){page, page + PAGE_BYTES, .permissions = PERMIT_READ | PERMIT_WRITE});
    for (uint32_t i = 0; i < PAGE_BYTES; i++)
        access_poke(machine, page + i, 1, driver_variable(driver, first + i));
    return true;
}

static const struct region *region_or_fault(struct machine *machine, uint64_t address, unsigned permissions) {
    const struct region *region = memory_region_at(memory_of(machine), address);
    if (!region && permissions && access_invent_page(machine, address))
        region = memory_region_at(memory_of(machine), address);
    if (!region || (region->permissions & permissions) != permissions)
        machine_fault_at(machine, value_of(address));
    return region;
}

/* To be called once a page from page_to_write has been written, which may have given it a shadow. */
static void written(struct machine *machine, uint64_t address, const struct page *page) {
    tlb_refresh(&driver_of(machine)->readable, address, page_view(page));
    tlb_refresh(&driver_of(machine)->writable, address, page_view(page));
}

static struct page *page_to_write(struct machine *machine, uint64_t address, unsigned permissions) {
    struct driver *driver = driver_of(machine);
    driver->page_lookups++;
    const struct tlb_entry *entry = tlb_find(&driver->writable, address, 1);
    if (entry) return (struct page *)(tlb_bytes(entry, page_floor(address)) - offsetof(struct page, bytes));
    driver->page_misses++;
    const struct region *region = region_or_fault(machine, address, permissions);
    struct page *page = memory_own(memory_of(machine), address);
    if (region->permissions & PERMIT_WRITE)
        tlb_fill(&driver->writable, address, page_view(page));
    else if (region->permissions & PERMIT_EXECUTE)
        memory_code_changed(memory_of(machine));
    tlb_refresh(&driver->readable, address, page_view(page));
    return page;
}

static struct page_view page_to_read(struct machine *machine, uint64_t address, unsigned permissions) {
    struct driver *driver = driver_of(machine);
    driver->page_lookups++;
    const struct tlb_entry *entry = tlb_find(&driver->readable, address, 1);
    if (entry) return (struct page_view){tlb_bytes(entry, page_floor(address)), entry->shadow};
    driver->page_misses++;
    const struct region *region = region_or_fault(machine, address, permissions);
    uint8_t spare[PAGE_BYTES];
    struct page_view view = memory_view(memory_of(machine), address, spare);
    if (view.bytes == spare) view = page_view(memory_own(memory_of(machine), address));
    if (region->permissions & PERMIT_READ) tlb_fill(&driver->readable, address, view);
    return view;
}

static void touch(struct machine *machine, uint64_t address, uint64_t size, bool is_write) {
    struct observer *observer = driver_of(machine)->observer;
    if (G_UNLIKELY(observer)) observer->touch(observer, address, size, is_write);
}

static struct value load_in_page(struct machine *machine, uint64_t address, unsigned size,
                                 unsigned permissions) {
    struct page_view view = page_to_read(machine, address, permissions);
    touch(machine, address, size, false);
    return page_load(&driver_of(machine)->memory, machine->pool, view, offset_of(address), size);
}

static struct value load(struct machine *machine, uint64_t address, unsigned size, unsigned permissions) {
    unsigned first = within_page(address, size), rest = size - first;
    struct value head = load_in_page(machine, address, first, permissions);
    if (!rest) return head;
    struct value tail = load_in_page(machine, address + first, rest, permissions);
    return machine->arch->big_endian ? value_concat(machine->pool, head, first * 8, tail, rest * 8)
                                     : value_concat(machine->pool, tail, rest * 8, head, first * 8);
}

static void store_in_page(struct machine *machine, uint64_t address, unsigned size, struct value data,
                          unsigned permissions) {
    struct page *page = page_to_write(machine, address, permissions);
    page_store(&driver_of(machine)->memory, page, offset_of(address), size, data);
    written(machine, address, page);
    touch(machine, address, size, true);
}

static void store(struct machine *machine, uint64_t address, unsigned size, struct value data,
                  unsigned permissions) {
    unsigned first = within_page(address, size), rest = size - first;
    if (rest) {
        bool big_endian = machine->arch->big_endian;
        region_or_fault(machine, address, permissions); /* a store that faults changes neither page */
        store_in_page(machine, address + first, rest,
                      value_extract(machine->pool, data, big_endian ? 0 : first * 8, rest * 8), permissions);
        if (big_endian) data = value_extract(machine->pool, data, rest * 8, first * 8);
    }
    store_in_page(machine, address, first, data, permissions);
}

static bool is_device_access(struct machine *machine, struct value address, unsigned size, struct value *data,
                             bool is_store) {
    const struct driver *driver = driver_of(machine);
    return driver->access_device && driver->access_device(machine, address, size, data, is_store);
}

struct value access_load(struct machine *machine, struct value address, unsigned size) {
    struct watcher *watcher = driver_of(machine)->watcher;
    if (G_UNLIKELY(watcher)) return watcher->load(watcher, address, size);
    address = machine_simplify(machine, address);
    struct value data = {0};
    if (is_device_access(machine, address, size, &data, false)) return data;
    if (address.expr) return indexing_load(machine, address, size);
    data = load(machine, address.bits, size, PERMIT_READ);
    if (data.expr) driver_using_symbol(driver_of(machine));
    return data;
}

void access_store(struct machine *machine, struct value address, unsigned size, struct value data) {
    struct watcher *watcher = driver_of(machine)->watcher;
    if (G_UNLIKELY(watcher)) {
        watcher->store(watcher, address, size, data);
        return;
    }
    address = machine_simplify(machine, address);
    if (is_device_access(machine, address, size, &data, true)) return;
    if (address.expr)
        indexing_store(machine, address, size, data);
    else
        store(machine, address.bits, size, data, PERMIT_WRITE);
}

struct value access_peek(struct machine *machine, uint64_t address, unsigned size) {
    return load(machine, address, size, 0);
}

void access_poke(struct machine *machine, uint64_t address, unsigned size, struct value data) {
    store(machine, address, size, data, 0);
}
/* NOLINTEND(misc-no-recursion) */

uint64_t access_extent(struct machine *machine, uint64_t address, uint64_t size, unsigned permissions) {
    uint64_t extent = 0;
    while (extent < size) {
        const struct region *region = access_region_at(machine, address + extent);
        if (!region || (region->permissions & permissions) != permissions) return extent;
        extent = region->end - address;
    }
    return size;
}

void access_write(struct machine *machine, uint64_t address, const void *data, size_t size) {
    for (size_t done = 0, part = 0; done < size; done += part) {
        part = within_page(address + done, size - done);
        page_write(page_to_write(machine, address + done, 0), offset_of(address + done),
                   (const char *)data + done, (unsigned)part);
    }
    touch(machine, address, size, true);
}

size_t access_read(struct machine *machine, uint64_t address, void *data, size_t size) {
    size_t done = 0;
    while (done < size) {
        struct page_view view = page_to_read(machine, address + done, 0);
        unsigned offset = offset_of(address + done), part = within_page(address + done, size - done);
        unsigned concrete = shadow_concrete_run(view.shadow, offset, part);
        memcpy((char *)data + done, view.bytes + offset, concrete);
        done += concrete;
        if (concrete < part) break;
    }
    touch(machine, address, done, false);
    return done;
}

static void copy_in_pages(struct machine *machine, uint64_t to, uint64_t from, unsigned size) {
    struct page *page = page_to_write(machine, to, 0); /* first, since the source may be this very page */
    struct page_view source = page_to_read(machine, from, 0);
    touch(machine, from, size, false);
    page_copy(&driver_of(machine)->memory, page, offset_of(to), source, offset_of(from), size);
    written(machine, to, page);
    touch(machine, to, size, true);
}

void access_copy(struct machine *machine, uint64_t to, uint64_t from, uint64_t size) {
    bool backwards = to - from < size;
    while (size) {
        unsigned part = 0;
        if (backwards) {
            part = (unsigned)MIN(size, MIN(offset_of(to + size - 1), offset_of(from + size - 1)) + 1);
            copy_in_pages(machine, to + size - part, from + size - part, part);
        } else {
            part = within_page(to, within_page(from, size));
            copy_in_pages(machine, to, from, part);
            to += part, from += part;
        }
        size -= part;
    }
}

void access_fill(struct machine *machine, uint64_t address, struct value byte, uint64_t size) {
    if (byte.expr) {
        for (uint64_t i = 0; i < size; i++) access_poke(machine, address + i, 1, byte);
        return;
    }
    uint8_t bytes[PAGE_BYTES];
    memset(bytes, (uint8_t)byte.bits, MIN(size, sizeof bytes));
    for (uint64_t done = 0, part = 0; done < size; done += part) {
        part = within_page(address + done, size - done);
        /* Clearing memory that nobody has written, as calloc does, takes no page. */
        struct page_view view = page_to_read(machine, address + done, 0);
        if (view.shadow || memcmp(view.bytes + offset_of(address + done), bytes, part) != 0)
            access_write(machine, address + done, bytes, part);
        else
            touch(machine, address + done, part, true);
    }
}

const void *access_view(struct machine *machine, uint64_t address, size_t size) {
    g_assert(within_page(address, size) == size);
    return page_to_read(machine, address, 0).bytes + offset_of(address);
}

void *access_edit(struct machine *machine, uint64_t address, size_t size) {
    g_assert(within_page(address, size) == size);
    return page_to_write(machine, address, 0)->bytes + offset_of(address);
}

static struct memory *memory_to_remap(struct machine *machine) {
    tlb_flush(&driver_of(machine)->readable);
    tlb_flush(&driver_of(machine)->writable);
    return memory_of(machine);
}

void access_map(struct machine *machine, struct region region) {
    memory_map(memory_to_remap(machine), region);
}

void access_unmap(struct machine *machine, uint64_t start, uint64_t end) {
    memory_unmap(memory_to_remap(machine), start, end);
}

bool access_protect(struct machine *machine, uint64_t start, uint64_t end, unsigned permissions) {
    return memory_protect(memory_to_remap(machine), start, end, permissions);
}

const struct region *access_regions(struct machine *machine, size_t *count) {
    *count = memory_of(machine)->mapped->count;
    return memory_of(machine)->mapped->regions;
}

const struct region *access_region_at(struct machine *machine, uint64_t address) {
    return address < PRIVATE_BASE ? memory_region_at(memory_of(machine), address) : NULL;
}
