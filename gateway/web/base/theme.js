// Switches between the light and the dark theme. Charts read their colours from the style sheet.

/** The colours that tell apart the things in a comparison. */
const SERIES = d3.range(6).map((index) => `series-${index}`);
const COLOURS = `text faint grid line surface accent best worse better
  waiting running paused completed pruned failed cancelled`
  .split(/\s+/)
  .concat(SERIES);

export const seriesColour = (index) => SERIES[index % SERIES.length];

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
let cached = null;

/** The theme's colours. It is a new object after each change of theme. */
export function palette() {
  if (cached) return cached;
  const probe = document.body.appendChild(document.createElement("span"));
  cached = {};
  for (const name of COLOURS) {
    probe.style.color = `var(--${name})`;
    cached[name] = getComputedStyle(probe).color;
  }
  probe.remove();
  return cached;
}

/** Some browsers refuse storage to a file, and the choice then lasts as long as the page. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** Follows the system until the button is pressed. Fires `themechange` on the document. */
export function startTheme(button) {
  let choice = withStorage((storage) => storage.getItem("tunemq-theme"));
  const isDark = () => (choice ? choice === "dark" : systemIsDark.matches);
  const apply = () => {
    document.documentElement.style.colorScheme = isDark() ? "dark" : "light";
    button.textContent = isDark() ? "Light theme" : "Dark theme";
    cached = null;
    document.dispatchEvent(new Event("themechange"));
  };
  button.onclick = () => {
    choice = isDark() ? "light" : "dark";
    withStorage((storage) => storage.setItem("tunemq-theme", choice));
    apply();
  };
  systemIsDark.onchange = apply;
  apply();
}
