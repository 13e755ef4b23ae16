#include "engine/measure/language_dump.h"

#include <algorithm>

#include "engine/formats/gguf/writing.h"
#include "engine/formats/npy.h"
#include "engine/measure/decoding.h"
#include "engine/system/files.h"

namespace tensordyno {

void dumpLanguageModel(const Context& context, const Test& test, const std::filesystem::path& folder, Result& result) {
    const LanguageWork& work = test.language;
    const LanguageModel model = languageModelOf(test);
    const DecoderPlan plan = planOf(work, 1);
    Decoding decoding = prepareDecoding(context, test, result);
    for (std::size_t index = 0; index < plan.routines.size(); ++index)
        decoding.check({index, plan.routines[index].position}, result);

    // A row for the prompt's last token, and one for each later token.
    const Index unscored = std::max<Index>(work.prompt - 1, 0);
    HostTensor logits(Layout::dense(DataType::float32, {work.tokens() - unscored, model.shape.vocabulary}));
    decoding.moveTo({});
    for (const Turn& turn : turnsOf(plan)) {
        context.report(Phase::measuring, 0, decoding.executable().expectedSeconds());
        const Index row = std::max<Index>(turn.position + plan.routines[turn.routine].tokens - 1 - unscored, 0);
        std::copy_n(decoding.run(turn).rowAt(0), logits.layout().rowBytes(), logits.rowAt(row));
    }
    std::vector<std::int64_t> tokens(work.tokens());
    for (Index position = 0; position < work.tokens(); ++position) tokens[position] = decoding.tokenAt(0, position);

    replaceFile(folder / "inputs/tokens.npy", [&](std::ostream& stream) {
        writeNpy(stream, "i8", {work.tokens()}, std::as_bytes(std::span(tokens)));
    });
    replaceFile(folder / "outputs/logits.npy", [&](std::ostream& stream) { writeNpy(stream, logits); });
    if (!model.isBuiltIn) return;
    constexpr double slowestDiskBytesPerS = 1e8;
    context.report(Phase::measuring, 1, static_cast<double>(result.memoryBytes.value_or(0)) / slowestDiskBytesPerS);
    replaceFile(folder / "model.gguf", [&](std::ostream& stream) { gguf::writeModel(stream, model); });
}

}  // namespace tensordyno
