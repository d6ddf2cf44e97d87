/* A prompt at which to inspect and step a state. What comes from the guest is escaped. */
#include "client/lib/manager/manager.h"
#include "worker/explore/describe.h"

#include <inttypes.h>

enum { MAX_WORDS = 3, DEFAULT_BYTES = 64, MAX_BYTES = 4096, ROW_BYTES = 16, UNDO_LIMIT = 1024 };

struct prompt {
    FILE *output;
    struct warren_state *state;
    struct warren_state_list earlier, forks; /* for `back` and `pick` */
    bool is_over;
};

/* ---- Showing ---- */

static void show_error(FILE *output, const struct warren_error *error) {
    g_autofree char *message = g_strescape(warren_error_message(error), "\"\\");
    g_autofree char *trace = g_strescape(warren_error_trace(error), "\"\\\n");
    fprintf(output, "error: %s\n%s", message, trace);
}

static void show_place(FILE *output, struct warren_state *state) {
    static const char *const endings[] = {[WARREN_RUNNING] = "",
                                          [WARREN_EXITED] = "exited ",
                                          [WARREN_CRASHED] = "crashed ",
                                          [WARREN_FAILED] = "failed ",
                                          [WARREN_UNCONSTRAINED] = "unconstrained ",
                                          [WARREN_EXCLUDED] = "excluded "};
    g_autofree char *trace = state_trace(state);
    fprintf(output, "%s%.*s\n", endings[warren_state_status(state)], (int)strcspn(trace, "\n"), trace);
}

struct description {
    const struct warren_project *project;
    char *text;
};

static void describe(struct machine *machine G_GNUC_UNUSED, void *context) {
    struct description *description = context;
    description->text = describe_state(&description->project->search->plan, description->project->engine);
}

/* The command's name is that of a paragraph of the state's description, unless it is `state`. */
static struct warren_error *show_part(struct prompt *prompt, char *const *words) {
    struct description description = {prompt->state->project, NULL};
    API_TRY(state_look(prompt->state, describe, &description));
    g_autofree char *text = description.text;
    g_autofree char *heading = g_strconcat("\n\n", words[0], "\n", NULL);
    const char *start = strstr(text, heading);
    if (g_str_equal(words[0], "state")) fputs(text, prompt->output);
    if (!start) return NULL;
    start += strlen(heading);
    const char *end = strstr(start - 1, "\n\n");
    fwrite(start, 1, end ? (size_t)(end + 1 - start) : strlen(start), prompt->output);
    return NULL;
}

static struct warren_error *read_number(uint64_t *number, const char *text, uint64_t least, uint64_t most) {
    if (!text || g_ascii_string_to_unsigned(text, 10, least, most, number, NULL)) return NULL;
    return api_error(WARREN_ERROR_INPUT, "expected a number from %" PRIu64 " to %" PRIu64, least, most);
}

/* A register, an address as the state has it, or a symbol. */
static struct warren_error *read_address(uint64_t *address, struct warren_state *state, const char *text) {
    g_autoptr(warren_expr) value = NULL;
    if (g_str_has_prefix(text, "0x") &&
        g_ascii_string_to_unsigned(text + 2, 16, 0, UINT64_MAX, address, NULL))
        return NULL;
    warren_error_free(warren_registers_load(&value, state, text));
    return value ? warren_solver_eval(address, state, value, NULL)
                 : warren_project_find_symbol(address, state->project, text);
}

static struct warren_error *show_register(struct prompt *prompt, char *const *words) {
    g_autoptr(warren_expr) value = NULL;
    struct warren_bytes bytes = {0};
    API_TRY(warren_registers_load(&value, prompt->state, words[1]));
    API_TRY(warren_solver_eval_bytes(&bytes, prompt->state, value, NULL));
    fputs("0x", prompt->output);
    for (size_t i = 0; i < bytes.size; i++) fprintf(prompt->output, "%02x", bytes.data[i]);
    fputs(warren_expr_symbolic(value) ? ", one of the values of a symbolic term\n" : "\n", prompt->output);
    warren_free(bytes.data);
    return NULL;
}

static struct warren_error *show_memory(struct prompt *prompt, char *const *words) {
    uint64_t address = 0, size = DEFAULT_BYTES;
    g_autoptr(warren_expr) value = NULL;
    struct warren_bytes bytes = {0};
    API_TRY(read_address(&address, prompt->state, words[1]));
    API_TRY(read_number(&size, words[2], 1, MAX_BYTES));
    API_TRY(warren_memory_load(&value, prompt->state, address, size, WARREN_BIG_ENDIAN));
    API_TRY(warren_solver_eval_bytes(&bytes, prompt->state, value, NULL));
    for (size_t row = 0; row < size; row += ROW_BYTES) {
        char characters[ROW_BYTES + 1] = "";
        fprintf(prompt->output, "0x%" PRIx64 " ", address + row);
        for (size_t i = row; i < MIN(size, row + ROW_BYTES); i++) {
            fprintf(prompt->output, " %02x", bytes.data[i]);
            characters[i - row] = g_ascii_isprint(bytes.data[i]) ? (char)bytes.data[i] : '.';
        }
        fprintf(prompt->output, "  %s\n", characters);
    }
    if (warren_expr_symbolic(value)) fputs("some of it is symbolic; this is one solution\n", prompt->output);
    warren_free(bytes.data);
    return NULL;
}

/* ---- Moving ---- */

static void go_to(struct prompt *prompt, struct warren_state *state) {
    if (prompt->earlier.count == UNDO_LIMIT)
        warren_error_free(warren_state_list_remove(&prompt->earlier, 0, 1));
    state_list_take(&prompt->earlier, prompt->state);
    prompt->state = warren_state_ref(state);
}

static struct warren_error *step_once(struct prompt *prompt, size_t instructions) {
    struct warren_step_parameters parameters = {sizeof parameters, .num_inst = instructions};
    struct warren_successors *successors = NULL;
    API_TRY(warren_project_successors(&successors, prompt->state->project, prompt->state, &parameters));
    state_list_clear(&prompt->forks);
    const enum warren_successor_list lists[] = {WARREN_FLAT_SUCCESSORS, WARREN_UNCONSTRAINED_SUCCESSORS};
    for (size_t k = 0; k < G_N_ELEMENTS(lists); k++)
        for (size_t i = 0; i < warren_successors_count(successors, lists[k]); i++)
            state_list_take(&prompt->forks, warren_state_ref(warren_successors_get(successors, lists[k], i)));
    warren_successors_unref(successors);
    if (prompt->forks.count) go_to(prompt, prompt->forks.items[0]);
    project_collect(prompt->state->project);
    return NULL;
}

static struct warren_error *step(struct prompt *prompt, char *const *words) {
    uint64_t count = 1;
    API_TRY(read_number(&count, words[1], 1, UINT32_MAX));
    do API_TRY(step_once(prompt, g_str_equal(words[0], "stepi")));
    while (--count && prompt->forks.count == 1);
    if (prompt->forks.count <= 1) show_place(prompt->output, prompt->state);
    if (!prompt->forks.count) fputs("it has no successor\n", prompt->output);
    for (size_t i = 0; prompt->forks.count > 1 && i < prompt->forks.count; i++) {
        fprintf(prompt->output, "%c %zu ", i ? ' ' : '*', i + 1);
        show_place(prompt->output, prompt->forks.items[i]);
    }
    return NULL;
}

static struct warren_error *pick(struct prompt *prompt, char *const *words) {
    uint64_t number = 1;
    if (prompt->forks.count < 2) return api_error(WARREN_ERROR_INPUT, "the last step did not fork");
    API_TRY(read_number(&number, words[1], 1, prompt->forks.count));
    go_to(prompt, prompt->forks.items[number - 1]);
    show_place(prompt->output, prompt->state);
    return NULL;
}

static struct warren_error *back(struct prompt *prompt, char *const *words G_GNUC_UNUSED) {
    if (!prompt->earlier.count) return api_error(WARREN_ERROR_INPUT, "there is no earlier state");
    warren_state_unref(prompt->state);
    prompt->state = prompt->earlier.items[--prompt->earlier.count];
    show_place(prompt->output, prompt->state);
    return NULL;
}

static struct warren_error *jump(struct prompt *prompt, char *const *words) {
    uint64_t address = prompt->state->state->address;
    g_autoptr(warren_state) copy = NULL;
    if (words[1]) API_TRY(read_address(&address, prompt->state, words[1]));
    API_TRY(warren_state_copy(&copy, prompt->state));
    API_TRY(warren_state_set_addr(copy, warren_address_of(address)));
    go_to(prompt, copy);
    show_place(prompt->output, prompt->state);
    return NULL;
}

static struct warren_error *set_register(struct prompt *prompt, char *const *words) {
    uint64_t value = 0;
    g_autoptr(warren_state) copy = NULL;
    if (!g_ascii_string_to_unsigned(words[2], 10, 0, UINT64_MAX, &value, NULL))
        API_TRY(read_address(&value, prompt->state, words[2]));
    API_TRY(warren_state_copy(&copy, prompt->state));
    API_TRY(warren_registers_store_value(copy, words[1], value));
    go_to(prompt, copy);
    return NULL;
}

static struct warren_error *quit(struct prompt *prompt, char *const *words G_GNUC_UNUSED) {
    prompt->is_over = true;
    return NULL;
}

/* ---- Commands ---- */

static struct warren_error *help(struct prompt *prompt, char *const *words);

// clang-format off
static const struct command {
    const char *name, *operands;
    size_t least, most;
    struct warren_error *(*run)(struct prompt *prompt, char *const *words);
    const char *help;
} commands[] = {
    {"state", "", 0, 0, show_part, "Show all of the next six"},
    {"registers", "", 0, 0, show_part, "Show the registers"},
    {"disassembly", "", 0, 0, show_part, "Show the next instructions"},
    {"backtrace", "", 0, 0, show_part, "Show the calls that led here"},
    {"constraints", "", 0, 0, show_part, "Show the path's condition"},
    {"input", "", 0, 0, show_part, "Show an input that leads here"},
    {"output", "", 0, 0, show_part, "Show what that input has printed"},
    {"print", "REGISTER", 1, 1, show_register, "Show a register's value"},
    {"memory", "ADDRESS [BYTES]", 1, 2, show_memory, "Show memory at 0xNUMBER, a register's value or a symbol"},
    {"step", "[COUNT]", 0, 1, step, "Run blocks, as far as the next fork"},
    {"stepi", "[COUNT]", 0, 1, step, "Run instructions, likewise"},
    {"pick", "NUMBER", 1, 1, pick, "Follow another side of the last fork"},
    {"back", "", 0, 0, back, "Undo one step or change"},
    {"set", "REGISTER VALUE", 2, 2, set_register, "Change a register"},
    {"jump", "[ADDRESS]", 0, 1, jump, "Go on from there, or from here, even if the path has ended"},
    {"help", "", 0, 0, help, "List the commands"},
    {"quit", "", 0, 0, quit, "Leave"},
};
// clang-format on

static struct warren_error *help(struct prompt *prompt, char *const *words G_GNUC_UNUSED) {
    for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands); command++) {
        g_autofree char *usage = g_strjoin(" ", command->name, command->operands, NULL);
        fprintf(prompt->output, "  %-23s %s\n", usage, command->help);
    }
    return NULL;
}

static struct warren_error *obey(struct prompt *prompt, char *line) {
    char *words[MAX_WORDS + 2] = {0}, *rest = NULL;
    size_t count = 0;
    while (count <= MAX_WORDS && (words[count] = strtok_r(count ? NULL : line, " \t\r\n", &rest))) count++;
    if (!count) return NULL;
    for (const struct command *command = commands; command < commands + G_N_ELEMENTS(commands); command++) {
        if (g_ascii_strcasecmp(command->name, words[0]) != 0) continue;
        words[0] = (char *)command->name;
        if (count - 1 >= command->least && count - 1 <= command->most) return command->run(prompt, words);
        return api_error(WARREN_ERROR_INPUT, "usage: %s %s", command->name, command->operands);
    }
    return api_error(WARREN_ERROR_INPUT, "there is no command '%.40s'; try `help`", words[0]);
}

struct warren_error *warren_state_debug(struct warren_state *state, FILE *input, FILE *output) {
    API_NOT_NULL(state);
    API_NOT_NULL(input);
    API_NOT_NULL(output);
    struct prompt prompt = {.output = output};
    API_TRY(warren_state_copy(&prompt.state, state));
    show_place(output, prompt.state);
    g_autofree char *line = NULL;
    for (size_t room = 0; !prompt.is_over;) {
        fputs("(warren) ", output);
        if (fflush(output) != 0 || getline(&line, &room, input) < 0) break;
        g_autoptr(warren_error) error = obey(&prompt, line);
        if (error) show_error(output, error);
    }
    if (!prompt.is_over) fputc('\n', output);
    warren_state_unref(prompt.state);
    state_list_clear(&prompt.earlier);
    state_list_clear(&prompt.forks);
    return fflush(output) == 0 && !ferror(input)
               ? NULL
               : api_error(WARREN_ERROR_SYSTEM, "the prompt's input or output has failed");
}

struct warren_error *warren_error_record_debug(const struct warren_error_record *record, FILE *input,
                                               FILE *output) {
    API_NOT_NULL(record);
    API_NOT_NULL(input);
    API_NOT_NULL(output);
    show_error(output, warren_error_record_error(record));
    return warren_state_debug(warren_error_record_state(record), input, output);
}
