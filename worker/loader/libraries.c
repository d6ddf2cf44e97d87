/* Finds a program's loader and libraries on the submitting host, in the order that the loader would. */
#include "worker/loader/files.h"
#include "worker/loader/host_file.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LIBRARIES = 512, MAX_LINKS = 40 };

struct member {
    struct host_file file;
    char *host_path, *guest_path;
    const struct member *parent; /* the first to need it */
};

struct search {
    const char *sysroot;
    bool may_choose_root; /* the user has named none */
    char *cross_root;     /* if set, it is the sysroot, and the host's root has whatever it lacks */
    const struct arch *arch;
    char *library_path; /* the guest's LD_LIBRARY_PATH, or NULL */
    GPtrArray *members; /* numbered as the program's files are */
    GHashTable *names;  /* those that a member answers to */
    GError *damage;     /* why the first file with a wanted name was no use */
};

static void member_free(gpointer data) {
    struct member *member = data;
    host_file_close(&member->file);
    g_free(member->host_path);
    g_free(member->guest_path);
    g_free(member);
}

/* Where the host has a guest's path. An absolute link below the sysroot stays below it. */
static char *path_below(const char *sysroot, const char *guest_path) {
    char *path = g_build_filename(g_path_is_absolute(guest_path) ? sysroot : ".", guest_path, NULL);
    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *target = g_file_read_link(path, NULL);
        if (!target) break;
        g_autofree char *folder = g_path_get_dirname(path);
        g_free(path);
        path = g_build_filename(g_path_is_absolute(target) ? sysroot : folder, target, NULL);
    }
    return path;
}

static char *host_path_of(const struct search *search, const char *guest_path) {
    g_autofree char *path = path_below(search->sysroot, guest_path);
    if (search->cross_root && !g_file_test(path, G_FILE_TEST_EXISTS)) return path_below("/", guest_path);
    return g_steal_pointer(&path);
}

/* Consumes both paths. */
static bool try_file(struct search *search, char *host_path, char *guest_path, const struct member *parent) {
    struct member *member = g_new(struct member, 1);
    *member = (struct member){.host_path = host_path, .guest_path = guest_path, .parent = parent};
    if (!g_file_test(host_path, G_FILE_TEST_EXISTS) ||
        !host_file_open(&member->file, host_path, search->damage ? NULL : &search->damage) ||
        (search->arch && member->file.image->arch != search->arch)) {
        member_free(member);
        return false;
    }
    const struct image *image = member->file.image;
    const char *own_name = image->tags[DT_SONAME] ? image_string(image, image->tags[DT_SONAME]) : NULL;
    if (own_name) g_hash_table_add(search->names, (char *)own_name);
    search->arch = image->arch;
    g_ptr_array_add(search->members, member);
    return true;
}

static bool try_path(struct search *search, const char *guest_path, const struct member *parent) {
    return try_file(search, host_path_of(search, guest_path), g_strdup(guest_path), parent);
}

static char *beside(const char *path, const char *rest, const char *name) {
    g_autofree char *folder = g_path_get_dirname(path);
    return g_strconcat(folder, rest, "/", name, NULL);
}

/* $ORIGIN is the folder of `owner`. */
static bool try_folder(struct search *search, const char *folder, const struct member *owner,
                       const char *name, const struct member *parent) {
    static const char *const origins[] = {"$ORIGIN", "${ORIGIN}"};
    for (size_t i = 0; i < G_N_ELEMENTS(origins); i++) {
        if (strncmp(folder, origins[i], strlen(origins[i])) != 0) continue;
        const char *rest = folder + strlen(origins[i]);
        return try_file(search, beside(owner->host_path, rest, name), beside(owner->guest_path, rest, name),
                        parent);
    }
    g_autofree char *path = g_build_filename(*folder ? folder : ".", name, NULL);
    return try_path(search, path, parent);
}

static bool try_folders(struct search *search, const char *list, const struct member *owner, const char *name,
                        const struct member *parent) {
    if (!list) return false;
    g_auto(GStrv) folders = g_strsplit(list, ":", -1);
    for (char **folder = folders; *folder; folder++)
        if (try_folder(search, *folder, owner, name, parent)) return true;
    return false;
}

static const char *folders_in_tag(const struct member *member, int tag) {
    const struct image *image = member->file.image;
    return image->tags[tag] ? image_string(image, image->tags[tag]) : NULL;
}

static bool is_musl(const struct search *search) {
    const struct member *loader = search->members->pdata[FILE_LOADER];
    return strstr(loader->guest_path, "ld-musl-") != NULL;
}

/* The folders that the system's configuration lists, as one list. */
static char *configured_folders(const struct search *search) {
    g_autofree char *pattern = g_build_filename(
        search->sysroot, is_musl(search) ? "etc/ld-musl-*.path" : "etc/ld.so.conf{,.d/*.conf}", NULL);
    GString *list = g_string_new(NULL);
    glob_t files = {0};
    glob(pattern, GLOB_BRACE, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        g_autofree char *text = NULL;
        if (!g_file_test(files.gl_pathv[i], G_FILE_TEST_IS_REGULAR) ||
            !g_file_get_contents(files.gl_pathv[i], &text, NULL, NULL))
            continue;
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        for (char **line = lines; *line; line++)
            if (*g_strstrip(*line) == '/') g_string_append_printf(list, "%s:", *line);
    }
    globfree(&files);
    const char *triple = search->arch->kernel->linking.triple;
    unsigned bits = search->arch->word_size * 8;
    g_string_append_printf(list, "/lib/%s:/usr/lib/%s:/lib%u:/usr/lib%u:/lib:/usr/lib:/usr/local/lib", triple,
                           triple, bits, bits);
    return g_string_free(list, false);
}

static bool find_library(struct search *search, const char *name, const struct member *parent,
                         const char *system_folders) {
    if (strchr(name, '/')) {
        g_autofree char *folder = g_path_get_dirname(name);
        return try_folder(search, folder, parent, strrchr(name, '/') + 1, parent);
    }
    const char *run_path = folders_in_tag(parent, DT_RUNPATH);
    for (const struct member *owner = parent; owner && !run_path; owner = owner->parent)
        if (!folders_in_tag(owner, DT_RUNPATH) &&
            try_folders(search, folders_in_tag(owner, DT_RPATH), owner, name, parent))
            return true;
    return try_folders(search, search->library_path, search->members->pdata[FILE_EXECUTABLE], name, parent) ||
           try_folders(search, run_path, parent, name, parent) ||
           try_folders(search, system_folders, parent, name, parent);
}

/* musl's loader is all of its standard libraries too. */
static bool is_in_loader(const struct search *search, const char *name) {
    static const char *const prefixes[] = {"libc.",  "libpthread.", "librt.",  "libm.",
                                           "libdl.", "libutil.",    "libxnet."};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i])) return is_musl(search);
    return false;
}

static bool refuse_missing(struct search *search, const char *kind, const char *name,
                           const struct member *parent, GError **error) {
    g_autofree char *shown = g_strescape(name, NULL);
    if (search->damage)
        return error_set(error, ERROR_INPUT, "%s needs the %s %s, but %s", parent->guest_path, kind, shown,
                         search->damage->message);
    return error_set(error, ERROR_INPUT,
                     "%s needs the %s %s, which is not below %s%s; say where it is with --sysroot DIR%s",
                     parent->guest_path, kind, shown, search->sysroot, search->cross_root ? " or /" : "",
                     search->members->len > FILE_LOADER ? " or --env LD_LIBRARY_PATH=text:DIR" : "");
}

/* A host that lacks the loader may have it where Debian's cross packages put it. */
static bool find_loader(struct search *search, const char *loader) {
    if (try_path(search, loader, NULL)) return true;
    if (!search->may_choose_root) return false;
    const struct linux_linking *linking = &search->arch->kernel->linking;
    search->sysroot = search->cross_root =
        g_build_filename("/usr", linking->cross_triple ? linking->cross_triple : linking->triple, NULL);
    return try_path(search, loader, NULL);
}

/* For a library, which names none. Only musl's C library has no version in its name. */
static char *usual_loader(const struct image *image) {
    const struct arch_linux *kernel = image->arch->kernel;
    if (!g_ptr_array_find_with_equal_func(image->needed, "libc.so", g_str_equal, NULL))
        return g_strdup(kernel->linking.loader);
    return g_strdup_printf("/lib/ld-musl-%s.so.1",
                           image->header.e_machine == EM_386 ? "i386" : kernel->machine);
}

static bool find_all(struct search *search, GError **error) {
    const struct member *executable = search->members->pdata[FILE_EXECUTABLE];
    const char *loader = executable->file.image->loader;
    if (!loader && !executable->file.image->is_library && !executable->file.image->needed->len) return true;
    g_autofree char *usual = usual_loader(executable->file.image);
    if (!loader) loader = usual;
    if (!find_loader(search, loader)) return refuse_missing(search, "loader", loader, executable, error);

    g_autofree char *system_folders = configured_folders(search);
    for (unsigned i = 0; i < search->members->len; i++) {
        const struct member *member = search->members->pdata[i];
        const GPtrArray *needed = member->file.image->needed;
        for (unsigned j = 0; j < needed->len; j++) {
            const char *name = needed->pdata[j];
            if (is_in_loader(search, name) || !g_hash_table_add(search->names, (char *)name)) continue;
            if (search->members->len > MAX_LIBRARIES)
                return error_set(error, ERROR_INPUT, "the program needs more than %d libraries",
                                 MAX_LIBRARIES);
            g_clear_error(&search->damage);
            if (!find_library(search, name, member, system_folders))
                return refuse_missing(search, "library", name, member, error);
        }
    }
    return true;
}

static char *library_path_of(const Pb__JobSpec *spec) {
    static const char name[] = "LD_LIBRARY_PATH";
    for (size_t i = 0; i < spec->n_environment; i++) {
        const Pb__Input *variable = spec->environment[i];
        if (variable->name.len == strlen(name) && memcmp(variable->name.data, name, strlen(name)) == 0 &&
            variable->n_pieces == 1)
            return g_strndup((const char *)variable->pieces[0]->literal.data,
                             variable->pieces[0]->literal.len);
    }
    return NULL;
}

static bool add_executable(struct search *search, const char *path, GError **error) {
    g_autofree char *real_path = realpath(path, NULL);
    if (try_file(search, g_strdup(real_path ? real_path : path), g_strdup(path), NULL)) return true;
    return error_set(error, ERROR_INPUT, "%s changed while it was being read", path);
}

bool program_bundle_libraries(Pb__JobSpec *spec, const char *path, const char *sysroot,
                              struct blob_set *blobs, struct arena *arena, GError **error) {
    if (sysroot && !g_file_test(sysroot, G_FILE_TEST_IS_DIR))
        return error_set(error, ERROR_INPUT, "the sysroot %s is not a folder", sysroot);
    struct search search = {
        .sysroot = sysroot ? sysroot : "/",
        .may_choose_root = !sysroot,
        .library_path = library_path_of(spec),
        .members = g_ptr_array_new_with_free_func(member_free),
        .names = g_hash_table_new(g_str_hash, g_str_equal),
    };
    bool is_complete = add_executable(&search, path, error) && find_all(&search, error);
    if (is_complete) {
        spec->n_libraries = search.members->len - 1;
        spec->libraries = ARENA_NEW(arena, Pb__JobFile *, spec->n_libraries);
        for (size_t i = 0; i < spec->n_libraries; i++) {
            const struct member *member = search.members->pdata[i + 1];
            spec->libraries[i] = host_file_bundle(&member->file, member->guest_path, blobs, arena);
        }
    }
    g_clear_error(&search.damage);
    g_hash_table_unref(search.names);
    g_ptr_array_unref(search.members);
    g_free(search.library_path);
    g_free(search.cross_root);
    return is_complete;
}
