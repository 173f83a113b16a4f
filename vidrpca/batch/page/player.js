// Plays one event, or says why it cannot.
const video = byId("video");
const LEAD_IN = 1;
const LONGEST_SEEK = 5000;
const LARGEST_DOWNLOAD = 1e9;
const CONTAINERS = {
  avi: "an AVI file", mpegts: "an MPEG-TS file", mpeg: "an MPEG-PS file", dhav: "a DAV file",
  flv: "an FLV file", asf: "an ASF file", h264: "a raw H.264 stream", hevc: "a raw H.265 stream",
};
const CODECS = {
  hevc: "H.265", h264: "H.264", mpeg4: "MPEG-4 Part 2", mjpeg: "Motion JPEG", mpeg2video: "MPEG-2",
};
const USUAL_CODECS = ["h264", "vp8", "vp9", "av1"];
const ADVICE = "Run the batch without --events-only, and it writes clips that play.";
let loading = new AbortController(), target = null;

// Each view's `at` is where the event starts, in seconds from that video's first frame.
function viewsOf(clip, event) {
  const inFolder = name => `${clip.folder}/${name}`, start = event?.start ?? clip.start;
  const views = new Map();
  if (event?.photos) {
    for (const [name, url] of event.photos) views.set(name, {url: `${clip.input}/${url}`, isPhoto: true});
    return views;
  }
  if (event?.file) views.set("clip", {url: inFolder(event.file), at: start - event.fileStart});
  if (!clip.photos) views.set("input", {url: clip.input, at: event?.position ?? start});
  for (const [name, file] of Object.entries(clip.views)) {
    views.set(name, {url: inFolder(file), at: start - clip.start});
  }
  return views;
}

function play(clip, event) {
  const views = viewsOf(clip, event);
  const name = views.has(state.view) ? state.view : views.keys().next().value;
  const view = views.get(name), saved = view?.isPhoto ? view : views.get("clip") ?? views.get("input");
  loading.abort();
  loading = new AbortController();
  if (video.src.startsWith("blob:")) URL.revokeObjectURL(video.src);
  video.removeAttribute("src");
  video.load();
  target = null;
  byId("unplayable").hidden = byId("box").hidden = true;
  byId("stage").hidden = !view;
  byId("title").textContent = clip.name;
  byId("when").textContent = !event ? "No events" : [
    when(event), event.date ? `by ${clip.clock}` : "no clock time is known"].join(" · ");
  byId("warnings").textContent = clip.message;
  Object.assign(byId("save"), {
    href: saved?.url ?? "", hidden: !saved,
    textContent: view?.isPhoto ? "Save the photo" : views.has("clip") ? "Save the clip" : "Save the whole input",
  });
  byId("views").replaceChildren(...[...views.keys()].map(other => button(
    () => { keep({view: other}); play(clip, event); }, {textContent: other, ariaPressed: other === name})));
  if (event?.box) {
    const [left, top, width, height] = event.box.map(share => `${100 * share}%`);
    Object.assign(byId("box").style, {left, top, width, height});
  }
  video.hidden = Boolean(view?.isPhoto);
  byId("photo").hidden = !video.hidden;
  const hasBox = Boolean(event?.box) && name !== "preview";
  if (view?.isPhoto) showPhoto(view.url, hasBox);
  else if (view) showVideo(clip, event, view, name === "input", hasBox, loading.signal);
}

function refuse(reason) {
  video.pause();
  byId("stage").hidden = true;
  Object.assign(byId("unplayable"), {textContent: reason, hidden: false});
}

const missing = url => `The file is missing, or has been moved: ${unescape(url)}`;
const setShape = (width, height) => byId("stage").style.setProperty("--shape", width / height);

function showPhoto(url, hasBox) {
  const photo = byId("photo");
  photo.onload = () => setShape(photo.naturalWidth, photo.naturalHeight);
  photo.onerror = () => refuse(missing(url));
  photo.src = url;
  byId("box").hidden = !hasBox;
}

const once = (name, signal) => new Promise(resolve => video.addEventListener(name, resolve, {once: true, signal}));

// Resolves to the time of the first frame, which need not be 0, or to null if there is no picture.
function firstFrame(url, signal) {
  video.src = url;
  return new Promise(resolve => {
    once("error", signal).then(() => resolve(null));
    once("loadedmetadata", signal).then(() => video.videoWidth || resolve(null));
    const onFrame = (_, frame) => video.readyState ? resolve(frame.mediaTime) : awaitFrame();
    const awaitFrame = () => signal.aborted || video.requestVideoFrameCallback(onFrame);
    awaitFrame();
    // A video that is out of sight shows no frame.
    once("loadeddata", signal).then(() => setTimeout(() => resolve(video.buffered.length ? video.buffered.start(0) : 0), 1000));
  });
}

// A file that starts late is taken for shorter than it is, and grows as its end is approached.
async function seek(time, signal) {
  const deadline = performance.now() + LONGEST_SEEK;
  while (video.seekable.length && video.seekable.end(0) > 0 && performance.now() < deadline) {
    const isBeyond = time > video.duration;
    video.currentTime = isBeyond ? video.duration - 0.2 : time;
    await Promise.race([once("seeked", signal), once("error", signal)]);
    if (!isBeyond || video.error) break;
  }
  return Math.abs(video.currentTime - time) < 0.2;
}

// Resolves to where the event starts in the video, and whether it could be sought.
async function load(url, at, signal) {
  const first = await firstFrame(url, signal);
  if (first === null || signal.aborted) return {start: null};
  setShape(video.videoWidth, video.videoHeight);
  return {start: first + at, isThere: await seek(first + Math.max(at - LEAD_IN, 0) + 0.001, signal)};
}

async function showVideo(clip, event, view, isInput, hasBox, signal) {
  // A record of an early release does not know the input's format.
  const suffix = clip.name.split(".").pop().toLowerCase();
  const byName = {container: /^(mp4|m4v|mov|mkv|webm)$/.test(suffix) ? "mp4" : suffix, codec: "h264"};
  const {container, codec} = isInput ? clip.video ?? byName : {container: "mp4", codec: "h264"};
  if (!/mp4|matroska|ogg/.test(container)) {
    const kind = CONTAINERS[container] ?? `in the format ${container}`;
    return refuse(`The input is ${kind}, which browsers do not play. ${ADVICE}`);
  }
  let {start, isThere} = await load(view.url, view.at, signal);
  if (!signal.aborted && location.protocol !== "file:" && (start === null ? video.error : !isThere)) {
    // A server that takes no Range requests can only send the whole file.
    const response = await fetch(view.url, {signal}).catch(() => null);
    if (signal.aborted) return;
    if (!response?.ok) return refuse(missing(view.url));
    if (response.headers.get("Content-Length") > LARGEST_DOWNLOAD) {
      loading.abort();
      return refuse("The server cannot send a part of this large file. Open the page from the disk.");
    }
    const whole = await response.blob().catch(() => null);
    if (signal.aborted) return;
    if (whole) ({start, isThere} = await load(URL.createObjectURL(whole), view.at, signal));
  }
  if (signal.aborted) return;
  const undecodable = `This browser cannot decode the file's ${CODECS[codec] ?? codec} video.`;
  const reason = isInput ? `${undecodable} ${ADVICE}` : undecodable;
  if (start === null) {
    // From the disk, a file that is not there fails before anything has been read.
    const wasRead = !video.error || /DEMUXER|DECODE|PIPELINE/.test(video.error.message);
    const isGone = !wasRead && location.protocol === "file:";
    return refuse(isGone || (!wasRead && USUAL_CODECS.includes(codec)) ? missing(view.url) : reason);
  }
  if (!isThere) return refuse(`This browser cannot seek to ${offset(view.at)} in the file. ${isInput ? ADVICE : ""}`);
  once("error", signal).then(() => refuse(reason));
  target = {start, end: event ? start + event.end - event.start : Infinity, hasBox, hasStopped: false};
  follow();
  video.playbackRate = Number(state.speed ?? 1);
  // Sound is refused until the page has been clicked.
  video.play().catch(error => {
    if (error.name === "NotAllowedError") { video.muted = true; video.play().catch(() => {}); }
  });
}

function follow() {
  if (!target) return;
  const now = video.currentTime, isPast = now > target.end + 2 * LEAD_IN;
  byId("box").hidden = !target.hasBox || isPast || now < target.start - 2 * LEAD_IN;
  if (isPast && !target.hasStopped) {  // once, so that the viewer can go on
    target.hasStopped = true;
    video.pause();
  }
}

video.ontimeupdate = video.onseeked = follow;

byId("speed").onchange = ({target: {value}}) => {
  keep({speed: value});
  video.playbackRate = Number(state.speed ?? 1);
};
