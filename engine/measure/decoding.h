// A language model on a device, fed as llama-bench feeds one: with random tokens, and nothing sampled.
#pragma once

#include "engine/models/decoder.h"
#include "engine/runtime/context.h"
#include "engine/runtime/executable.h"

namespace tensordyno {

/// One run of one routine.
struct Turn {
    std::size_t routine = 0;
    Index position = 0;
};

/// All of a pass's, in their order.
std::vector<Turn> turnsOf(const DecoderPlan& plan);

class Decoding {
public:
    /// Tunes the program, which is the model's for that plan, and fills the device's memory.
    Decoding(const Context& context, const LanguageModel& model, DecoderPlan plan, Program program, Result& result);

    Executable& executable() const { return *executable_; }
    Pass& passOf(std::size_t routine) const { return *routines_[routine].pass; }
    Index tokenAt(Index sequence, Index position) const;

    /// Puts the position on the device. Turns that follow one another need this only before the first.
    void moveTo(const Turn& turn);

    /// Looks the embeddings up, uploads them, runs the routine and downloads its logits. Allocates nothing.
    const HostTensor& run(const Turn& turn);

    /// Runs the turn step by step, and then holds its replay against that. The first check of a routine is in full.
    void check(const Turn& turn, Result& result);

    /// The logits that the device holds of that routine, for requireSameResults.
    KnownValues resultsOf(std::size_t routine) const;

private:
    struct Routine {
        NodeId embeddings = 0;
        HostTensor input;
        HostTensor logits;
        std::unique_ptr<Pass> pass;
        bool isChecked = false;
    };

    Index placeInPool(Index sequence, Index position) const;
    void uploadEmbeddings(const Turn& turn);

    const Context& context_;
    DecoderPlan plan_;
    std::vector<Index> pool_;  // the tokens that are drawn from
    HostTensor embeddings_;    // of those
    std::unique_ptr<Executable> executable_;
    std::vector<Routine> routines_;
};

/// Throws TestFailure, with `unsupported` for a model that does not fit. Writes what it learns into the result.
Decoding prepareDecoding(const Context& context, const Test& test, Result& result);

/// Whether the device has the memory.
/// What its steps read and write.
Index bytesOfPass(const Program& program);

Fit fitOfLanguageTest(const Context& context, const Test& test);

/// The position among these at which the cache has just outgrown the largest power of two.
Index edgeAmong(Index first, Index last);

}  // namespace tensordyno
