// Writes every <time data-as> in the reader's time zone, and keeps ages counting.

const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const day = { day: "numeric", month: "short" };
const format = (options) => new Intl.DateTimeFormat("en-GB", options).format;

function age(date) {
  const seconds = Math.max(0, Math.floor((Date.now() - date) / 1000));
  const [minutes, hours, days] = [60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (days) return `${days}d ${hours % 24}h`;
  if (hours) return `${hours}h ${minutes % 60}m`;
  return minutes ? `${minutes}m ${seconds % 60}s` : `${seconds}s`;
}

function zone(date) {
  const east = -date.getTimezoneOffset();
  const minutes = Math.abs(east) % 60;
  return `UTC${east < 0 ? "−" : "+"}${Math.floor(Math.abs(east) / 60)}${minutes ? `:${minutes}` : ""}`;
}

/** "today, 09:10", "yesterday, 18:40", or else the date. */
function recent(date) {
  const yesterday = new Date();
  yesterday.setDate(yesterday.getDate() - 1);
  const name = { [new Date().toDateString()]: "today", [yesterday.toDateString()]: "yesterday" }[date.toDateString()];
  return name ? `${name}, ${styles.minute(date)}` : styles.date(date);
}

const styles = {
  age,
  recent,
  zone,
  "rough-age": (date) => age(date).split(" ")[0],
  clock: format({ ...clock, second: "2-digit" }),
  minute: format(clock),
  day: format(day),
  date: format({ ...day, ...clock }),
};

/** For the times of a log, in order: the clock, and above it the day wherever that changes. */
function logStyle() {
  let previous;
  return (date) => {
    const isNewDay = date.toDateString() !== previous;
    previous = date.toDateString();
    return isNewDay ? `${styles.day(date)}\n${styles.clock(date)}` : styles.clock(date);
  };
}

export function writeTimes(root, selector = "time[data-as]") {
  const writers = { ...styles, log: logStyle() };
  for (const time of root.querySelectorAll(selector)) {
    const text = writers[time.dataset.as](new Date(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}

writeTimes(document);
setInterval(() => writeTimes(document, "time[data-as$=age]"), 1000);
