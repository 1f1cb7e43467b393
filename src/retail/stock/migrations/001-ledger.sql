-- older code: incompatible

-- What the entries, holds and transfers of a SKU at a branch add up to.
create table levels (
  sku          text collate "C" not null,
  branch       text collate "C" not null,
  on_hand      numeric not null,
  reserved     numeric not null constraint reserved_is_not_negative check (reserved >= 0),
  in_transit   numeric not null constraint transit_is_not_negative check (in_transit >= 0),  -- to this branch
  counted_at   timestamptz,      -- the date of the latest count
  entry_count  bigint not null,
  voided_count bigint not null,  -- those of them that are in voided
  has_live_ids boolean not null, -- whether a file has brought rows with a live_id
  -- An index on on_hand itself would have to be written at every sale.
  negative     boolean not null generated always as (on_hand < 0) stored,
  primary key (sku, branch)
) with (fillfactor = 70);
create index on levels (branch, sku);
create index on levels (sku, branch) where negative;

-- Every movement and count that stands. The primary key is their business order.
create table entries (
  dated_at     timestamptz not null,
  ingested_at  timestamptz not null,
  number       bigint not null,   -- order of arrival within the level, from 1
  phase        smallint not null, -- at one instant, 0 comes before every count and 1 takes its turn among them
  sku          text collate "C" not null,
  branch       text collate "C" not null,
  kind         text not null,
  quantity     numeric not null,  -- a movement's delta, or what a count found
  source       text not null,
  event_id     text not null,
  reason       text,
  flag         text,
  import_id    text collate "C",
  series       text,              -- of a file's row: its kind and till
  live_id      text,              -- of the live event that a file's row says it is
  live_source  text,
  date_only    boolean not null,  -- the row had no time
  -- A level's entries lie all over the table. With the quantity here, summing them reads a few pages of the index.
  primary key (sku, branch, dated_at, phase, number) include (quantity),
  constraint entry_kind
    check (kind in ('adjustment', 'movement', 'count', 'void', 'commit', 'shipment', 'dispatch', 'receipt', 'recall')),
  constraint count_is_not_negative check (kind <> 'count' or quantity >= 0)
) with (autovacuum_vacuum_insert_scale_factor = 0.02);
create index on entries (sku, branch, dated_at, number) where kind = 'count';
create index on entries (import_id, sku, branch, number) where import_id is not null;
create index on entries (sku, live_id) where live_id is not null;

-- Voided entries, each with the event that voided it; and the voids, each with the event that it voided.
create table voided (
  like entries including constraints,
  other_source  text not null,
  other_id      text not null,
  primary key (sku, branch, dated_at, phase, number)
);

create table imports (
  started_at  timestamptz not null,
  first_at    timestamptz,                -- of its rows
  last_at     timestamptz,
  repeated    bigint not null,            -- its rows that other imports had brought
  rows        bigint not null,            -- of the file
  imported    bigint not null,            -- those that were new, and the zeros of a full count
  id          text collate "C" not null,
  branch      text collate "C" not null,  -- empty for a file of several, or of products
  kind        text not null,
  file        text not null,
  state       text not null constraint import_state check (state in ('importing', 'imported', 'undoing', 'undone', 'partial')),
  primary key (id, branch)
);
create index on imports (started_at);
create index on imports (branch, started_at);

-- A hold keeps its row when it ends, so that its id is never used again.
create table holds (
  placed_at   timestamptz not null,
  expires_at  timestamptz,
  ended_at    timestamptz,
  for_order   boolean not null,
  sku         text collate "C" not null,
  branch      text collate "C" not null,
  id          text collate "C" not null,  -- of the reservation or the order
  state       text not null constraint hold_state check (state in ('held', 'committed', 'released', 'expired')),
  quantity    numeric not null,           -- 0 for an order's line that ended without being held
  primary key (sku, branch, for_order, id),
  constraint held_until_ended check ((state = 'held') = (ended_at is null))
);
create index on holds (branch, sku, for_order, id) where state = 'held';

create table transfers (
  sent_at      timestamptz not null,
  steps        integer not null,  -- its rows in transit
  sku          text collate "C" not null,
  id           text collate "C" not null,
  from_branch  text collate "C" not null,
  to_branch    text collate "C" not null,
  quantity     numeric not null,
  received     numeric not null,
  damaged      numeric not null,
  returned     numeric not null,
  in_transit   numeric not null generated always as (quantity - received - damaged - returned) stored,
  primary key (sku, id),
  constraint no_more_arrives_than_left check (in_transit >= 0)
);
create index on transfers (from_branch);
create index on transfers (to_branch);
create index on transfers (sku, id) where in_transit > 0;

-- Every change of what is in transit to a branch.
create table transit (
  dated_at  timestamptz not null,
  step      integer not null,
  sku       text collate "C" not null,
  branch    text collate "C" not null,
  transfer  text collate "C" not null,
  delta     numeric not null,
  source    text not null,
  event_id  text not null,
  primary key (sku, branch, transfer, step)
);

-- When a branch was last heard from, and last sent something late or dated ahead.
create table signals (
  at      timestamptz not null,
  branch  text collate "C" not null,
  kind    text collate "C" not null constraint signal_kind check (kind in ('heard', 'late', 'wrong-clock')),
  sku     text collate "C" not null,  -- of that event; empty for heard
  primary key (branch, kind)
) with (fillfactor = 30);

-- Each SKU's, by its newest update.
create table reorder_levels (
  sku    text collate "C" primary key,
  level  numeric
);

-- The rules reckon in microseconds since 1970.
create function from_micros(micros bigint) returns timestamptz language sql stable
  return timestamptz 'epoch' + micros * interval '1 microsecond';

create function to_micros(instant timestamptz) returns float8 language sql stable
  return (extract(epoch from instant) * 1000000)::bigint;

-- What was on hand just before the entry of this date and number in phase 1, which need not exist.
-- No count lies between it and the latest one before it, so the sum need not look at kinds.
create function on_hand_before(of_sku text, of_branch text, instant timestamptz, entry bigint) returns numeric
language sql stable return (
  select coalesce(count.quantity, 0) + (
    select coalesce(sum(quantity), 0) from entries
    where sku = of_sku and branch = of_branch
      and dated_at between coalesce(count.dated_at, '-infinity') and instant
      and (dated_at, phase, number) > (coalesce(count.dated_at, '-infinity'), 1::smallint, coalesce(count.number, 0))
      and (dated_at, phase, number) < (instant, 1::smallint, entry)
  )
  from (select) always left join (
    select quantity, dated_at, number from entries
    where sku = of_sku and branch = of_branch and kind = 'count' and (dated_at, number) < (instant, entry)
    order by dated_at desc, number desc limit 1
  ) count on true
);
