export default { test: { include: ["*.vitest.ts"], maxWorkers: 2, testTimeout: 60_000, hookTimeout: 60_000 } };
