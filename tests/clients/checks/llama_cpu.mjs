// Usage: llama_cpu.mjs PACKAGE MODEL PROMPT_TOKENS NEW_TOKENS
// Times llama.cpp's CPU back end in node-llama-cpp, whose build uses AVX2. conda-forge's does not.
import { availableParallelism } from "node:os";

const [entry, modelPath, promptTokens, newTokens] = process.argv.slice(2);
const { getLlama } = await import(entry);
const llama = await getLlama({ gpu: false, build: "never", maxThreads: availableParallelism() });
const model = await llama.loadModel({ modelPath });
const sequence = (await model.createContext({ contextSize: 512, threads: availableParallelism() })).getSequence();

async function time(name, tokens, work) {
  await sequence.clearHistory();
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  await work();
  const { user, system } = process.cpuUsage(cpu);
  console.log(`RACE ${name} ${(performance.now() - wall) / tokens} ${(user + system) / 1e3 / tokens}`);
}

const prompt = Array.from({ length: promptTokens }, (_, index) => 1000 + index);
for (const _ of ["warm-up", "timed"]) {
  await time("prompt", promptTokens, () => sequence.evaluateWithoutGeneratingNewTokens(prompt));
  await time("generation", newTokens, async () => {
    let count = 0;
    for await (const _ of sequence.evaluate([1000], { yieldEogToken: true })) if (++count == newTokens) break;
  });
}
await llama.dispose();
