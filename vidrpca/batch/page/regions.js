// Regions are drawn on a clip's scene, and come out as lines of a config file.
const drawings = new Map();
let drawing = null;

function editRegions(clip) {
  const key = `${clip.camera}/${clip.size}`;
  if (!drawings.has(key)) drawings.set(key, {size: clip.size, shapes: [{kind: "roi", points: []}]});
  drawing = drawings.get(key);
  byId("scene").src = `${clip.folder}/${clip.scene}`;
  byId("shapes").setAttribute("viewBox", `0 0 ${clip.size.join(" ")}`);
  drawRegions();
  byId("regions").showModal();
}

function drawRegions() {
  const {shapes} = drawing, corners = shape => shape.points.join(" ");
  byId("shapes").replaceChildren(...shapes.map(shape => {
    const polygon = document.createElementNS(byId("shapes").namespaceURI, "polygon");
    polygon.setAttribute("points", corners(shape));
    polygon.classList.add(shape.kind);
    return polygon;
  }));
  byId("lines").value = ["roi", "ignore"].map(kind => {
    byId(`draw-${kind}`).ariaPressed = shapes.at(-1).kind === kind;
    const whole = shapes.filter(shape => shape.kind === kind && shape.points.length > 2);
    return whole.length ? `${kind} = [${whole.map(shape => `"${corners(shape)}"`).join(", ")}]\n` : "";
  }).join("");
}

function startRegion(kind) {
  if (drawing.shapes.at(-1).points.length < 3) drawing.shapes.pop();
  drawing.shapes.push({kind, points: []});
  drawRegions();
}

byId("shapes").onclick = ({clientX, clientY}) => {
  const {left, top, width, height} = byId("shapes").getBoundingClientRect();
  const shares = [(clientX - left) / width, (clientY - top) / height];
  drawing.shapes.at(-1).points.push(shares.map((share, axis) => Math.round(share * drawing.size[axis])));
  drawRegions();
};
byId("undo").onclick = () => {
  const {shapes} = drawing;
  if (shapes.length > 1 && !shapes.at(-1).points.length) shapes.pop();
  shapes.at(-1).points.pop();
  drawRegions();
};
byId("draw-roi").onclick = () => startRegion("roi");
byId("draw-ignore").onclick = () => startRegion("ignore");
byId("finish").onclick = () => startRegion(drawing.shapes.at(-1).kind);
byId("done").onclick = () => byId("regions").close();
byId("lines").onfocus = () => byId("lines").select();
