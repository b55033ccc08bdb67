import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import UPlot from "uplot";

export interface Line {
  label: string;
  values: (number | null)[];
  /** A colour of the style sheet, such as "accent". */
  tone: string;
  kind: "area" | "dashed" | "dots" | "bars";
}

interface ChartProps {
  label: string;
  /** The number of the first request. */
  first: number;
  lines: Line[];
  format(value: number): string;
  /** What else to say of the request under the pointer. */
  describe?(index: number): string;
}

const HEIGHT = 200;

function optionsOf(element: HTMLElement, { lines, format, describe }: ChartProps): UPlot.Options {
  // A canvas knows nothing of the style sheet's variables, so an element resolves them.
  const colour = (tone: string) => (): string => {
    element.style.outlineColor = `var(--${tone})`;
    return getComputedStyle(element).outlineColor;
  };
  const axis = {
    stroke: colour("muted"),
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const styleOf = ({ tone, kind }: Line): UPlot.Series =>
    ({
      area: { width: 1.75, fill: colour(`${tone}-soft`) },
      dashed: { width: 1.25, dash: [5, 4] },
      dots: { paths: () => null, points: { show: true, size: 6, fill: colour(tone) }, fill: colour(tone) },
      bars: { width: 0, fill: colour(tone), paths: UPlot.paths.bars?.({ size: [0.75, 24], gap: 0 }) },
    })[kind];
  return {
    width: element.clientWidth,
    height: HEIGHT,
    padding: [6, 10, 0, 0],
    cursor: { y: false, points: { show: false } },
    scales: {
      x: { time: false, range: (_, low, high) => [low - 0.5, high + 0.5] },
      y: { range: (_, __, high) => [0, high * 1.08 || 1] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        grid: { show: false },
        incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 1e4, 5e4],
      },
      { ...axis, size: 50, grid: { stroke: colour("line"), width: 1 }, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      {
        label: "Request",
        value: (_, number, __, index) => (index === null ? "" : `${number} ${describe?.(index) ?? ""}`),
      },
      ...lines.map((line) => ({
        label: line.label,
        stroke: colour(line.tone),
        points: { show: false },
        value: (_: UPlot, value: number | null) => (value === null ? "" : format(value)),
        ...styleOf(line),
      })),
    ],
  };
}

export function Chart(props: ChartProps): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const columns = props.lines.map(({ values }) => values);
  useLayoutEffect(() => {
    const element = holder.current as HTMLElement;
    const numbers = columns[0]?.map((_, index) => props.first + index) ?? [];
    const plot = new UPlot(optionsOf(element, props), [numbers, ...columns], element);
    const redraw = (): void => plot.setSize({ width: element.clientWidth, height: HEIGHT });
    const gone = new AbortController();
    for (const name of ["resize", "theme"]) addEventListener(name, redraw, gone);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, gone);
    return () => {
      gone.abort();
      plot.destroy();
    };
  }, [columns.join()]);
  return <div class="chart" role="img" aria-label={props.label} ref={holder} />;
}
