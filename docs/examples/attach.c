/* attach ENDPOINT KEYS JOB PLUGINS PLACE: disassembles a block of the program that a cluster is working on.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <warren/warren.h>

int main(int argc, char **argv) {
    if (argc != 6) return 2;
    struct warren_attach_options options = {sizeof options, .keys = argv[2], .plugin_folder = argv[4]};
    struct warren_project *project = NULL;
    struct warren_block *block = NULL;
    uint64_t address = 0;
    struct warren_error *error =
        warren_project_attach(&project, argv[1], strtoull(argv[3], NULL, 10), &options);
    if (!error) error = warren_project_find_symbol(&address, project, argv[5]);
    if (!error) error = warren_project_block(&block, project, address, NULL);

    for (size_t i = 0; i < warren_block_instructions(block); i++) {
        const struct warren_instruction *instruction = warren_block_instruction(block, i);
        printf("%" PRIx64 "  %s\n", instruction->address, instruction->text);
    }
    int status = error != NULL;
    if (error) fprintf(stderr, "%s\n", warren_error_message(error));
    warren_error_free(error);
    warren_block_unref(block);
    warren_project_unref(project);
    return status;
}
