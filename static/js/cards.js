// What a page with request cards needs. Each module sets itself up when it is imported.
import "./cards/drawers.js";
import "./cards/keys.js";
import "./cards/steady.js";
