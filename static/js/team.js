// What the team page needs beside the shell.
import "./shell.js";
import "./composer.js";
import "./flow-keys.js";
import "./flow-scroll.js";
import "./replay.js";

// A phone has no room for the members above everything else.
if (matchMedia("(width < 760px)").matches) document.getElementById("topology-fold")?.removeAttribute("open");

// In one column "Needs you" is far above the flow, so a link to a card has to go there.
document.addEventListener("click", ({ target }) => {
  if (target.closest(".entry-ask, #review")) document.querySelector("main").scrollTo(0, 0);
});
