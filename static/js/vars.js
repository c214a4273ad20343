// The content security policy forbids style attributes, so data-vars="lane:3 to:5" gives CSS its --lane and --to.

export function writeVars(root) {
  for (const element of root.querySelectorAll("[data-vars]")) {
    for (const pair of element.dataset.vars.split(" ")) {
      const [name, value] = pair.split(":");
      element.style.setProperty(`--${name}`, value);
    }
  }
}

writeVars(document);
