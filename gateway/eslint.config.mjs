// For gateway/web/. It names its rules and globals itself, so that it needs no package but ESLint.

const words = (text) => text.trim().split(/\s+/);

const GLOBALS = words(`
  AbortController Element Event EventSource EventTarget ImageData Node OffscreenCanvas
  ResizeObserver Text URLSearchParams addEventListener d3 devicePixelRatio document fetch
  getComputedStyle getSelection history localStorage location matchMedia navigator performance
  requestAnimationFrame scrollTo setTimeout`);

const RULES = words(`
  array-callback-return consistent-return constructor-super eqeqeq no-const-assign no-control-regex
  no-dupe-class-members no-dupe-keys no-duplicate-imports no-empty no-eval no-fallthrough
  no-implied-eval no-import-assign no-new-func no-prototype-builtins no-script-url no-self-compare
  no-shadow no-this-before-super no-throw-literal no-undef no-unreachable no-unsafe-optional-chaining
  no-unused-private-class-members no-unused-vars no-useless-escape no-var object-shorthand
  prefer-const`);

const MARKUP_SINKS = words(
  "innerHTML outerHTML insertAdjacentHTML setHTMLUnsafe html write srcdoc",
);

export default [
  {
    languageOptions: { globals: Object.fromEntries(GLOBALS.map((name) => [name, "readonly"])) },
    rules: {
      ...Object.fromEntries(RULES.map((name) => [name, "error"])),
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({ property, message: "Build elements with dom.js." })),
      ],
    },
  },
];
