-- older code: incompatible

-- What the entries of a SKU at a branch add up to.
create table levels (
  sku          text collate "C" not null,
  branch       text collate "C" not null,
  on_hand      numeric not null,
  counted_at   timestamptz,      -- the date of the latest count
  entry_count  bigint not null,
  -- An index on on_hand itself would have to be written at every sale.
  negative     boolean not null generated always as (on_hand < 0) stored,
  primary key (sku, branch)
) with (fillfactor = 70);
create index on levels (branch, sku);
create index on levels (sku, branch) where negative;

-- Every movement and count. The primary key is their business order.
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
  import_id    text,
  primary key (sku, branch, dated_at, phase, number),
  constraint entry_kind check (kind in ('adjustment', 'movement', 'count')),
  constraint count_is_not_negative check (kind <> 'count' or quantity >= 0)
);
create index on entries (sku, branch, dated_at, number) where kind = 'count';
create index on entries (branch, flag, ingested_at) where flag is not null;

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
