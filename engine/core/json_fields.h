// Each struct's fields in JSON, listed once for both directions. It is only for json.cpp.
#pragma once

#include <concepts>

#include "engine/core/run.h"

namespace tensordyno {

template <class T, class Struct>
concept Is = std::same_as<std::remove_const_t<T>, Struct>;

void eachField(Is<ImageSize> auto& value, auto field) {
    field("height", value.height);
    field("width", value.width);
}

void eachField(Is<PassRule> auto& value, auto field) {
    field("iterations", value.iterations);
    field("duration_s", value.durationS);
    field("time_limit_s", value.timeLimitS);
    field("method", value.method);
}

void eachField(Is<Dimension> auto& value, auto field) {
    field("name", value.name);
    field("size", value.size);
}

void eachField(Is<InputShape> auto& value, auto field) {
    field("name", value.name);
    field("shape", value.shape);
}

void eachField(Is<InputValues> auto& value, auto field) {
    field("name", value.name);
    field("number", value.number);
    field("path", value.path);
}

void eachField(Is<ModelFile> auto& value, auto field) {
    field("path", value.path);
    field("sha256", value.sha256);
    field("dimensions", value.settings.dimensions);
    field("shapes", value.settings.shapes);
    field("values", value.settings.values);
    field("outputs", value.settings.outputs);
}

/// Its fields stand among its owner's, and are written only for a language model.
void eachField(Is<LanguageWork> auto& value, auto field) {
    if (std::is_const_v<std::remove_reference_t<decltype(value)>> && !value) return;
    field("weights", value.weights);
    field("prompt", value.prompt);
    field("generate", value.generate);
    field("depth", value.depth);
}

void eachField(Is<Test> auto& value, auto field) {
    field("id", value.id);
    field("model", value.model);
    field("mode", value.mode);
    field("precision", value.precision);
    field("kernels", value.kernels);
    field("optimizer", value.optimizer);
    field("batch", value.batch);
    field("size", value.size);
    field("rule", value.rule);
    field("variant", value.variant);
    field("learning_rate", value.learningRate);
    field("together", value.together);
    field("file", value.file);
    eachField(value.language, field);
    field("steps", value.steps);
}

void eachField(Is<KernelUse> auto& value, auto field) {
    field("library", value.library);
    field("kernel", value.kernel);
    field("layers", value.layers);
}

void eachField(Is<StepTime> auto& value, auto field) {
    field("layer", value.layer);
    field("stage", value.stage);
    field("operation", value.operation);
    field("kernel", value.kernel);
    field("ms", value.ms);
    field("flops", value.flops);
    field("bytes", value.bytes);
}

void eachField(Is<PhaseTime> auto& value, auto field) {
    field("name", value.name);
    field("median_ms", value.medianMs);
    field("repeats", value.repeats);
    field("timed_repeats", value.timedRepeats);
}

void eachField(Is<TransferTime> auto& value, auto field) {
    field("bytes", value.bytes);
    field("median_ms", value.medianMs);
}

void eachField(Is<ScalingPoint> auto& value, auto field) {
    field("devices", value.devices);
    field("throughput", value.throughput);
    field("efficiency", value.efficiency);
}

void eachField(Is<AllReduceTime> auto& value, auto field) {
    field("bytes", value.bytes);
    field("median_ms", value.medianMs);
    field("algorithm_gb_per_s", value.algorithmGbPerS);
    field("bus_gb_per_s", value.busGbPerS);
}

void eachField(Is<PairTime> auto& value, auto field) {
    field("from", value.from);
    field("to", value.to);
    field("bytes", value.bytes);
    field("gb_per_s", value.gbPerS);
    field("latency_us", value.latencyUs);
}

void eachField(Is<StreamTime> auto& value, auto field) {
    field("to", value.to);
    field("bytes", value.bytes);
    field("messages", value.messages);
    field("peak_gbit_per_s", value.peakGbitPerS);
    field("average_gbit_per_s", value.averageGbitPerS);
    field("messages_per_s", value.messagesPerS);
}

void eachField(Is<PcieLink> auto& value, auto field) {
    field("generation", value.generation);
    field("width", value.width);
    field("card_generation", value.cardGeneration);
    field("card_width", value.cardWidth);
}

void eachField(Is<EccErrors> auto& value, auto field) {
    field("corrected", value.corrected);
    field("uncorrected", value.uncorrected);
}

void eachField(Is<PciId> auto& value, auto field) {
    field("device", value.device);
    field("revision", value.revision);
}

void eachField(Is<Inspection> auto& value, auto field) {
    field("link", value.link);
    field("ecc_errors", value.eccErrors);
    field("pci_id", value.pciId);
    field("power_limit_w", value.powerLimitW);
    field("default_power_limit_w", value.defaultPowerLimitW);
    field("busy_share", value.busyShare);
    field("memory_used_bytes", value.memoryUsedBytes);
    field("has_battery", value.hasBattery);
    field("on_battery", value.onBattery);
}

void eachField(Is<Fit> auto& value, auto field) {
    field("fits", value.fits);
    field("needed_bytes", value.neededBytes);
    field("available_bytes", value.availableBytes);
    field("fitting_batch", value.fittingBatch);
    field("fitting_size", value.fittingSize);
    field("token_bytes", value.tokenBytes);
    field("reason", value.reason);
}

void eachField(Is<Reading> auto& value, auto field) {
    field("seconds", value.seconds);
    field("power_w", value.powerW);
    field("energy_j", value.energyJ);
    field("temperature_c", value.temperatureC);
    field("clock_mhz", value.clockMhz);
    field("memory_clock_mhz", value.memoryClockMhz);
    field("memory_used_bytes", value.memoryUsedBytes);
    field("throttles", value.throttles);
}

void eachField(Is<Telemetry> auto& value, auto field) {
    field("source", value.source);
    field("window_s", value.windowS);
    field("energy_j", value.energyJ);
    field("energy_method", value.energyMethod);
    field("energy_caveat", value.energyCaveat);
    field("mean_power_w", value.meanPowerW);
    field("start_temperature_c", value.startTemperatureC);
    field("peak_temperature_c", value.peakTemperatureC);
    field("mean_clock_mhz", value.meanClockMhz);
    field("lowest_clock_mhz", value.lowestClockMhz);
    field("peak_memory_used_bytes", value.peakMemoryUsedBytes);
    field("throttles", value.throttles);
    field("readings", value.readings);
}

void eachField(Is<Result> auto& value, auto field) {
    field("test", value.test);
    field("model", value.work.model);
    field("variant", value.work.variant);
    field("mode", value.work.mode);
    field("device", value.device);
    field("precision", value.work.precision);
    field("kernels", value.work.kernels);
    field("optimizer", value.work.optimizer);
    field("batch", value.work.batch);
    field("size", value.work.size);
    field("method", value.work.method);
    eachField(value.work.language, field);
    field("steps", value.work.steps);
    field("repeat", value.repeat);
    field("status", value.status);
    field("reason", value.reason);
    field("median_ms", value.measurement.medianMs);
    field("mean_ms", value.measurement.meanMs);
    field("deviation_ms", value.measurement.deviationMs);
    field("first_pass_ms", value.measurement.firstPassMs);
    field("throughput", value.measurement.throughput);
    field("throughput_error", value.measurement.throughputError);
    field("jitter", value.measurement.jitter);
    field("unit", value.unit);
    field("uncertainty", value.measurement.uncertainty);
    field("noisy", value.measurement.noisy);
    field("stop_reason", value.measurement.stopReason);
    field("samples_ms", value.measurement.samplesMs);
    field("device_samples_ms", value.measurement.deviceSamplesMs);
    field("loss", value.loss);
    field("cpu_loss", value.cpuLoss);
    field("failed_step", value.failedStep);
    field("failed_layer", value.failedLayer);
    field("flops", value.flops);
    field("memory_bytes", value.memoryBytes);
    field("fit", value.fit);
    field("prepare_s", value.prepareS);
    field("check_s", value.checkS);
    field("worst_error", value.worstError);
    field("loss_scale", value.lossScale);
    field("accumulator", value.accumulator);
    field("kernels_used", value.kernelsUsed);
    field("rejected", value.rejected);
    field("notes", value.notes);
    field("burst_throughput", value.measurement.burstThroughput);
    field("sustained_throughput", value.measurement.sustainedThroughput);
    field("joules_per_item", value.measurement.joulesPerItem);
    field("sensors", value.sensors);
    field("measured_by", value.measuredBy);
    field("workspace_bytes", value.workspaceBytes);
    field("peak_flops_per_s", value.peakFlopsPerS);
    field("peak_bytes_per_s", value.peakBytesPerS);
    field("phases", value.measurement.phases);
    field("profile", value.measurement.profile);
    field("transfers", value.measurement.transfers);
    field("link", value.link);
    field("checked_outputs", value.checkedOutputs);
    field("new_ecc_errors", value.newEccErrors);
    field("members", value.members);
    field("transport", value.transport);
    field("adapters", value.adapters);
    field("wait_ms", value.measurement.waitMs);
    field("alone_throughput", value.measurement.aloneThroughput);
    field("efficiency", value.measurement.efficiency);
    field("slowest", value.measurement.slowest);
    field("scaling", value.measurement.scaling);
    field("all_reduces", value.measurement.allReduces);
    field("pairs", value.measurement.pairs);
    field("streams", value.measurement.streams);
    field("sample_stride", value.measurement.sampleStride);
    field("timed_s", value.measurement.timedS);
    field("values", value.measurement.values);
}

void eachField(Is<DeviceInfo> auto& value, auto field) {
    field("id", value.id);
    field("api", value.api);
    field("name", value.name);
    field("kind", value.kind);
    field("physical", value.physical);
    field("driver", value.driver);
    field("library", value.library);
    field("architecture", value.architecture);
    field("overrides", value.overrides);
    field("pci_address", value.pciAddress);
    field("uuid", value.uuid);
    field("memory_bytes", value.memoryBytes);
    field("shared_memory", value.sharedMemory);
    field("threads", value.threads);
    field("matrix_units", value.matrixUnits);
    field("precisions", value.precisions);
    field("maker", value.maker);
    field("layered", value.layered);
    field("only_by_name", value.onlyByName);
    field("chosen_because", value.chosenBecause);
    field("host", value.host);
    field("members", value.members);
    field("nickname", value.nickname);
    field("price", value.price);
}

void eachField(Is<PciCard> auto& value, auto field) {
    field("pci_address", value.pciAddress);
    field("maker", value.maker);
    field("kernel_driver", value.kernelDriver);
}

void eachField(Is<Problem> auto& value, auto field) {
    field("api", value.api);
    field("cause", value.cause);
    field("remedy", value.remedy);
    field("kind", value.kind);
    field("pci_address", value.pciAddress);
}

void eachField(Is<Component> auto& value, auto field) {
    field("api", value.api);
    field("name", value.name);
    field("version", value.version);
    field("file", value.file);
}

void eachField(Is<SystemInfo> auto& value, auto field) {
    field("os", value.os);
    field("cpu", value.cpu);
    field("threads", value.threads);
    field("memory_bytes", value.memoryBytes);
}

void eachField(Is<NetworkPort> auto& value, auto field) {
    field("name", value.name);
    field("rdma", value.rdma);
    field("up", value.up);
    field("gbit_per_s", value.gbitPerS);
}

void eachField(Is<Host> auto& value, auto field) {
    field("name", value.name);
    field("engine", value.engine);
    field("system", value.system);
    field("adapters", value.adapters);
    field("engine_build", value.engineBuild);
}

void eachField(Is<Inventory> auto& value, auto field) {
    field("system", value.system);
    field("devices", value.devices);
    field("problems", value.problems);
    field("components", value.components);
    field("cards", value.cards);
    field("in_container", value.inContainer);
    field("hosts", value.hosts);
}

void eachField(Is<InputInfo> auto& value, auto field) {
    field("name", value.name);
    field("type", value.type);
    field("shape", value.shape);
    field("axes", value.axes);
}

void eachField(Is<ModelInfo> auto& value, auto field) {
    field("name", value.name);
    field("title", value.title);
    field("summary", value.summary);
    field("size", value.size);
    field("smallest_side", value.smallestSide);
    field("default_batch", value.defaultBatch);
    field("largest_side", value.largestSide);
    field("unit", value.unit);
    field("counts_tokens", value.countsTokens);
    field("trains", value.trains);
    field("file", value.file);
    field("has_fixed_batch", value.hasFixedBatch);
    field("has_fixed_size", value.hasFixedSize);
    field("weights", value.weights);
    field("steps", value.steps);
    field("network", value.network);
    field("side_multiple", value.sideMultiple);
    field("prefers_fp16", value.prefersHalves);
    field("optimizer", value.optimizer);
    field("inputs", value.inputs);
    field("new_tokens", value.newTokens);
    field("stated_precision", value.statedPrecision);
}

void eachField(Is<LayerInfo> auto& value, auto field) {
    field("name", value.name);
    field("kind", value.kind);
    field("shape", value.shape);
    field("parameters", value.parameters);
    field("macs", value.macs);
}

void eachField(Is<Description> auto& value, auto field) {
    field("model", value.model);
    field("mode", value.mode);
    field("precision", value.precision);
    field("batch", value.batch);
    field("size", value.size);
    field("parameters", value.parameters);
    field("macs", value.macs);
    field("flops", value.flops);
    field("memory_bytes", value.memoryBytes);
    field("layers", value.layers);
    eachField(value.language, field);
    field("weight_bytes", value.weightBytes);
    field("calibration_bytes", value.calibrationBytes);
    field("inputs", value.inputs);
}

void eachField(Is<Member> auto& value, auto field) {
    field("host", value.host);
    field("device", value.device);
}

void eachField(Is<TeamPlan> auto& value, auto field) {
    field("members", value.members);
    field("launcher", value.launcher);
    field("transport", value.transport);
    field("adapter", value.adapter);
}

void eachField(Is<Job> auto& value, auto field) {
    field("kind", value.kind);
    field("device", value.device);
    field("tests", value.tests);
    field("memory_limit", value.memoryLimit);
    field("workspace_limit", value.workspaceLimit);
    field("tuning_budget_s", value.tuningBudgetS);
    field("cache_directory", value.cacheDirectory);
    field("output_directory", value.outputDirectory);
    field("profiles", value.profiles);
    field("silence_limit_s", value.silenceLimitS);
    field("team", value.team);
    field("model_files", value.modelFiles);
}

void eachField(Is<Progress> auto& value, auto field) {
    field("phase", value.phase);
    field("fraction", value.fraction);
    field("patience_s", value.patienceS);
    field("trial", value.trial);
}

void eachField(Is<Sample> auto& value, auto field) {
    field("passes", value.passes);
    field("throughput", value.throughput);
    field("loss", value.loss);
    field("fraction", value.fraction);
}

void eachField(Is<Catalog> auto& value, auto field) { field("models", value.models); }

void eachField(Is<Refusal> auto& value, auto field) { field("reason", value.reason); }

void eachField(Is<Pulse> auto& value, auto field) { field("doing", value.doing); }

void eachField(Is<DeviceCount> auto& value, auto field) {
    field("found", value.found);
    field("expected", value.expected);
    field("unreached", value.unreached);
}

void eachField(Is<RunRequest> auto& value, auto field) {
    field("suite", value.suite);
    field("jobs", value.jobs);
    field("repeats", value.repeats);
    field("device_count", value.deviceCount);
    field("list", value.list);
}

void eachField(Is<ScoredTest> auto& value, auto field) {
    field("test", value.test);
    field("reference_ms", value.referenceMs);
}

void eachField(Is<Scoring> auto& value, auto field) {
    field("suite", value.suite);
    field("version", value.version);
    field("formula", value.formula);
    field("tests", value.tests);
}

void eachField(Is<Origin> auto& value, auto field) {
    field("software", value.software);
    field("source", value.source);
    field("published", value.published);
}

void eachField(Is<ModelFit> auto& value, auto field) {
    field("title", value.title);
    field("test", value.test);
    field("fit", value.fit);
}

void eachField(Is<DeviceFacts> auto& value, auto field) {
    field("device", value.device);
    field("inspection", value.inspection);
    field("fits", value.fits);
}

void eachField(Is<ComparisonChoices> auto& value, auto field) {
    field("name", value.name);
    field("runs", value.runs);
    field("chart", value.chart);
    field("across", value.across);
    field("merges_runs", value.mergesRuns);
    field("baseline", value.baseline);
    field("highlight", value.highlight);
    field("hidden_rows", value.hiddenRows);
    field("title", value.title);
    field("logo", value.logo);
}

void eachField(Is<RunInfo> auto& value, auto field) {
    field("id", value.id);
    field("started", value.started);
    field("label", value.label);
    field("engine", value.engine);
    field("state", value.state);
    field("system", value.system);
    field("devices", value.devices);
    field("models", value.models);
    field("request", value.request);
    field("scoring", value.scoring);
    field("notes", value.notes);
    field("origin", value.origin);
    field("hosts", value.hosts);
    field("engine_build", value.engineBuild);
    field("imported", value.imported);
    field("facts", value.facts);
}

}  // namespace tensordyno
