// What every page needs. Each module sets itself up when it is imported.
import "./actions.js";
import "./leaving.js";
import "./navigation.js";
import "./notifications.js";
import "./pictures.js";
import "./socket.js";
import "./widgets.js";
