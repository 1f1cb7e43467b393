-- older code: incompatible

create schema if not exists evenkeel;

create table evenkeel.migrations (
  schema      text not null,
  number      integer not null,
  name        text not null,
  checksum    text not null,
  compatible  boolean not null,  -- whether code that lacks this migration may still run
  applied_at  timestamptz not null default now(),
  sql         text not null,     -- a backup carries it, so that a restore needs no app
  made        text[] not null,   -- the columns and sequences that the migrations up to this one have made
  primary key (schema, number)
);

-- The log. A partition's row lock gives out its offsets, so they commit in order and without holes.
create table evenkeel.log_partitions (
  stream           text collate "C" not null,
  partition        integer not null,
  end_offset       bigint not null default 0,
  ingested_micros  bigint not null default 0,  -- of the last append; never goes back
  moved            boolean not null default false,  -- to Kafka, so it takes no more
  primary key (stream, partition)
) with (fillfactor = 20);

-- A chunk holds records that were appended to one partition together.
create table evenkeel.log_chunks (
  end_offset       bigint not null,
  ingested_micros  bigint not null,
  partition        integer not null,
  record_count     integer not null,
  unpacked_bytes   integer not null,
  stream           text collate "C" not null,
  identities       bytea not null,  -- 16 bytes a record, to find an event that is still queued
  records          bytea not null,
  primary key (stream, partition, end_offset)
);
alter table evenkeel.log_chunks alter identities set storage external, alter records set storage external;

-- The streams whose log is a Kafka topic.
create table evenkeel.topics (
  stream      text collate "C" primary key,
  cluster_id  text not null,
  topic       text not null,
  topic_id    text collate "C" not null
);

-- The processes that work for a consumer. Unlogged: a crash of the database ends every lease.
create unlogged table evenkeel.members (
  consumer    text collate "C" not null,
  member      text collate "C" not null,
  expires_at  timestamptz not null,
  trouble     text,  -- what keeps it from reading
  primary key (consumer, member)
);

create table evenkeel.consumers (
  id                integer generated always as identity primary key,
  name              text collate "C" not null unique,
  token             uuid not null default gen_random_uuid(),  -- tells it from another store's of the same name
  live_schema       text,  -- the generation that holds its own tables, if it has any
  journal_position  bigint not null default 0,
  applied           bigint not null default 0,
  refused           bigint not null default 0,
  repeats           bigint not null default 0,
  conflicts         bigint not null default 0,
  stale             bigint not null default 0,
  discarded         bigint not null default 0,
  dead_letters      bigint not null default 0,
  filtered          bigint not null default 0,
  anonymous         bigint not null default 0,  -- admitted without an entry in the inbox
  gaps              bigint not null default 0,
  to_ingested       float8[],                   -- these two are delays, as signals/delays.ts tallies them
  to_processed      float8[]
) with (fillfactor = 20);

create table evenkeel.positions (
  next_offset      bigint not null,
  first_offset     bigint not null,              -- where the consumer began
  records          bigint not null default 0,    -- how many it has read. On Kafka, offsets do not tell.
  ingested_micros  bigint not null default 0,    -- on Kafka, of the last record passed
  leader_epoch     integer not null default -1,  -- the same
  consumer_id      integer not null,
  partition        integer not null,
  observed         boolean not null default false,  -- last moved without a handler
  stream           text collate "C" not null,
  topic_id         text collate "C" not null,    -- empty for the log in PostgreSQL
  primary key (consumer_id, stream, topic_id, partition)
) with (fillfactor = 20);

-- A key's row is its lock.
create table evenkeel.keys (
  consumer_id  integer not null,
  key          text collate "C" not null,
  primary key (consumer_id, key)
);

-- The hashes are of type uuid only because it is 16 bytes without a header.
create table evenkeel.inbox (
  identity     uuid not null,
  fingerprint  uuid not null,
  batch        bigint not null,  -- finds the event in the journal
  consumer_id  integer not null,
  status       text,             -- refused or stale. Null is applied, unless the event is in `waiting`.
  reason       text,
  primary key (identity, consumer_id)
);

-- How far a key has come under `version` or `latest` ordering.
create table evenkeel.cursors (
  epoch          bigint,
  version        bigint,    -- the last one used up: applied, refused, ignored, skipped or discarded
  newest_micros  bigint,
  consumer_id    integer not null,
  stream         text collate "C" not null,
  key            text collate "C" not null,
  unseen         bigint[],  -- while only observing: the first and last of each run of versions passed by
  primary key (consumer_id, key, stream)
) with (fillfactor = 80);

-- What each applied version held, to tell a stale event from a producer's reset.
create table evenkeel.versions (
  epoch        bigint not null,
  version      bigint not null,
  fingerprint  uuid not null,
  consumer_id  integer not null,
  stream       text collate "C" not null,
  key          text collate "C" not null,
  primary key (consumer_id, key, stream, epoch, version)
);

-- A key is parked for as long as it has a queue. Rows are written under the lock of the consumer's row.
create table evenkeel.queues (
  waiting       bigint not null constraint queue_is_not_empty check (waiting > 0),
  since_micros  bigint not null,
  due_micros    bigint,  -- when its next turn may start. Null waits for an event or an operator.
  alert_micros  bigint,  -- when to announce it. Null once that is done, or if there is no need.
  asked_micros  bigint,  -- when the producer was last asked for a gap, or else when the gap began
  head          uuid,    -- the event that failed, reused a version, or is the first after the gap
  consumer_id   integer not null,
  attempts      integer not null,
  stream        text collate "C" not null,
  key           text collate "C" not null,
  reason        text not null constraint queue_reason check (reason in ('gap', 'reset', 'failed', 'throttled')),
  error         text,
  primary key (consumer_id, key, stream)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index on evenkeel.queues (consumer_id, reason, due_micros) where due_micros is not null;
create index on evenkeel.queues (reason, consumer_id, stream, since_micros);
create index on evenkeel.queues (consumer_id, alert_micros) where alert_micros is not null;
create index on evenkeel.queues (consumer_id, stream, asked_micros) where asked_micros is not null;

-- The events of the queues. Those that are `early` wait for a missing version, in the order of their
-- own. The others are the key's backlog: nothing is decided about them, and they keep their order of arrival.
create sequence evenkeel.arrivals;
create table evenkeel.waiting (
  identity         uuid not null,
  fingerprint      uuid not null,
  number           bigint not null default nextval('evenkeel.arrivals'),
  ingested_micros  bigint not null,
  parked_micros    bigint not null,
  epoch            bigint,
  version          bigint,
  consumer_id      integer not null,
  early            boolean not null,
  repeated         boolean not null,  -- a repeat that only `observe` mode lets through
  stream           text collate "C" not null,
  key              text collate "C" not null,
  source           text not null,
  event_id         text not null,
  type             text not null,
  record           bytea not null,
  primary key (identity, consumer_id)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index on evenkeel.waiting (consumer_id, key, stream, number) where not early;
create unique index early_version_once on evenkeel.waiting (consumer_id, key, stream, epoch, version) where early;

-- Records that will not be applied, kept whole.
create table evenkeel.set_aside (
  number           bigint generated always as identity primary key,
  ingested_micros  bigint not null,
  at_micros        bigint not null,
  alert_micros     bigint,
  identity         uuid,
  fingerprint      uuid,
  consumer_id      integer not null,
  kind             text not null constraint set_aside_kind check (kind in ('conflict', 'stale', 'discarded', 'dead-letter')),
  stream           text collate "C" not null,
  key              text collate "C",
  source           text,
  event_id         text,
  error            text,
  record           bytea not null,
  origin           json  -- a dead letter's place, key and headers on Kafka
);
create unique index conflict_kept_once on evenkeel.set_aside (identity, consumer_id, fingerprint) where kind = 'conflict';
create index on evenkeel.set_aside (identity, kind);
create index on evenkeel.set_aside (key, number);
create index on evenkeel.set_aside (kind, number);
create index on evenkeel.set_aside (consumer_id, kind, at_micros);
create index on evenkeel.set_aside (consumer_id, alert_micros) where alert_micros is not null;

-- What operators and policies did about parked keys.
create table evenkeel.decisions (
  number       bigint generated always as identity primary key,
  at_micros    bigint not null,
  consumer_id  integer not null,
  stream       text collate "C" not null,
  key          text collate "C" not null,
  action       text not null,
  reason       text not null,
  detail       text not null,
  decided_by   text not null,
  note         text
);
create index on evenkeel.decisions (key, number);

-- What consumers that do not enforce yet have noticed.
create table evenkeel.findings (
  consumer_id  integer not null,
  stream       text collate "C" not null,
  kind         text not null,
  count        bigint not null,
  example      text not null,
  primary key (consumer_id, stream, kind)
) with (fillfactor = 20);

-- A batch has a number from its start, and a position only as it commits.
create sequence evenkeel.batches;

create table evenkeel.journal (
  position        bigint not null,
  batch           bigint not null,
  events          bigint not null,  -- in the journal up to here
  processed_at    timestamptz not null default clock_timestamp(),
  consumer_id     integer not null,
  entry_count     integer not null,
  unpacked_bytes  integer not null,
  key_hashes      integer[] not null,
  hottest         json not null,  -- the keys with the most entries, and how many
  entries         bytea not null,
  primary key (consumer_id, position),
  unique (batch, consumer_id)
);
alter table evenkeel.journal alter key_hashes set storage external, alter entries set storage external;
create index on evenkeel.journal using gin (key_hashes) with (gin_pending_list_limit = 1024);

-- Every deadline is by the database's clock, which all processes share.
create function evenkeel.now_micros() returns bigint language sql stable
  return (extract(epoch from statement_timestamp()) * 1000000)::bigint;

-- What Kafka lost before a consumer had read it, or may have.
create table evenkeel.losses (
  number           bigint generated always as identity primary key,
  at_micros        bigint not null default evenkeel.now_micros(),
  alert_micros     bigint default evenkeel.now_micros(),
  first_offset     bigint,
  end_offset       bigint,
  accepted_micros  bigint,
  consumer_id      integer not null,
  partition        integer,
  waiting          boolean not null,  -- for an operator to accept it
  kind             text not null constraint loss_kind check (kind in ('expired', 'truncated', 'replaced')),
  stream           text collate "C" not null,
  topic            text not null,
  topic_id         text collate "C" not null,
  detail           text not null,
  accepted_by      text,
  note             text
);
create unique index partition_waits_once on evenkeel.losses (consumer_id, stream, topic_id, partition) where waiting;

-- The stalls and the late effects that hold now, or have yet to be announced.
create table evenkeel.conditions (
  alert_micros  bigint default evenkeel.now_micros(),
  owner_id      integer not null,           -- the consumer that it is about, or 0 for the producers
  consumer_id   integer not null,           -- the one that announces it
  kind          text not null,
  subject       text collate "C" not null,  -- empty for none
  message       text not null,
  primary key (owner_id, kind, subject)
);

-- The outbox. An effect leaves it when it is delivered.
create table evenkeel.effects (
  number            bigint generated always as identity primary key,
  id                uuid not null,     -- in `business_keys`
  lane              uuid,              -- a hash of what it has in common with those that it keeps order with
  since_micros      bigint not null,   -- when it was first due
  due_micros        bigint,            -- when it may be tried, or when the claim of the try under way runs out
  alert_micros      bigint,
  version           bigint,            -- given to the event that is its payload
  cancelled_micros  bigint,
  consumer_id       integer not null,  -- 0 for a producer's
  attempts          integer not null default 0,
  state             text not null default 'pending'
                    constraint effect_state check (state in ('pending', 'sending', 'behind', 'failed', 'cancelled')),
  name              text collate "C" not null,
  key               text collate "C",
  business_key      text not null,
  payload           text not null,
  trace             json,              -- that of the event behind it
  error             text,
  cancelled_by      text,
  note              text,
  constraint due_unless_waiting check ((due_micros is not null) = (state in ('pending', 'sending')))
) with (autovacuum_vacuum_scale_factor = 0.02);
create index on evenkeel.effects (name, due_micros, number) where due_micros is not null;
create index on evenkeel.effects (lane, number) where lane is not null and state <> 'cancelled';
create index on evenkeel.effects (consumer_id, name, since_micros) where state in ('pending', 'sending') and key is not null;
create index on evenkeel.effects (consumer_id, alert_micros) where alert_micros is not null;

-- By `>=`, which only the index of lanes can serve. With `=` and one hot key, the planner would walk the primary key.
create function evenkeel.first_in_lane(wanted uuid) returns table (number bigint) language sql stable as $$
  select number from (
    select * from evenkeel.effects where state <> 'cancelled' and lane >= wanted order by lane, number limit 1
  ) first where lane = wanted
$$;

-- A hash of the name and business key of every effect that was ever queued.
create table evenkeel.business_keys (id uuid primary key);

-- The effects that some process has been started to deliver.
create table evenkeel.effect_names (
  delivered  bigint not null default 0,
  wanted     boolean not null default true,
  name       text collate "C" primary key
) with (fillfactor = 20);

-- While a row is not released, no effect leaves the store.
create table evenkeel.effect_holds (
  held_micros      bigint not null default evenkeel.now_micros(),
  released_micros  bigint,
  held_by          text not null,
  note             text,
  released_by      text,
  release_note     text
);
create unique index one_hold on evenkeel.effect_holds ((true)) where released_micros is null;

-- The last version that was given to an event of each key.
create table evenkeel.given_versions (
  epoch    bigint not null,
  last     bigint not null,
  name     text collate "C" not null,  -- of the effect that publishes to the stream
  subject  text collate "C" not null,
  primary key (name, subject, epoch)
) with (fillfactor = 80);

-- Each generation of a consumer's tables, but the first until another takes its place.
create sequence evenkeel.generations as integer start 2;
create table evenkeel.replays (
  id               integer primary key default nextval('evenkeel.generations'),
  consumer_id      integer not null,
  source_id        integer not null,              -- the consumer whose journal it reads
  name             text collate "C" not null,
  schema           text not null unique,
  state            text not null
                   constraint replay_state check (state in ('running', 'paused', 'failed', 'cancelled', 'ready', 'live')),
  goal             text not null default 'compare' constraint replay_goal check (goal in ('compare', 'promote')),
  effects          text not null default 'block' constraint effect_policy check (effects in ('block', 'unsent')),
  rate             float8,
  keys             text[],
  turn             uuid,                          -- new whenever a process takes it up
  runner           text,                          -- in `members`
  code             text,                          -- a hash of what the runner knew of its own
  mixed            boolean not null default false,  -- it has been run under more than one such hash
  position         bigint not null default 0,     -- the last batch that it has been through
  passed           integer not null default 0,    -- and the entries of the next
  whole            boolean not null default false,  -- it has been at the journal's end
  events           bigint not null default 0,
  other_outcomes   bigint not null default 0,
  blocked          json not null default '{}',
  queued           json not null default '{}',
  per_second       float8,
  seconds_left     float8,
  error            text,
  comparison       json,
  created_micros   bigint not null default evenkeel.now_micros(),
  promoted_micros  bigint,
  replaced_by      integer,                       -- for tables that were live, the replay that took their place
  promoted_by      text,
  note             text,
  unique (consumer_id, name)
) with (fillfactor = 50);
create unique index one_live_generation on evenkeel.replays (consumer_id) where state = 'live';

-- Names a consumer's live tables: anew after each promotion, and unlike any other store's.
create function evenkeel.live_tables(consumer integer) returns text language sql stable
  return (
    select concat(token, ' ', promoted_micros) from evenkeel.consumers c
    left join evenkeel.replays on consumer_id = c.id and state = 'live' where c.id = consumer
  );

-- Whether a process holds this lease. The caller counts even if its renewal is late, as behind a long query on the embedded database.
create function evenkeel.attends(lease text, process text) returns boolean language sql stable
  return process = current_setting('application_name') or exists (
    select from evenkeel.members where (consumer, member) = (lease, process) and expires_at >= now()
  );

create table evenkeel.replay_differences (
  number      bigint generated always as identity,
  replay_id   integer not null references evenkeel.replays on delete cascade,
  table_name  text not null,
  key         json not null,
  live        json,
  replay      json,
  primary key (replay_id, number)
);

create table evenkeel.access_keys (
  number          bigint generated always as identity primary key,
  created_micros  bigint not null default evenkeel.now_micros(),
  revoked_micros  bigint,
  id              text collate "C" not null unique,
  token_hash      text not null,
  scope           text collate "C",  -- null for a read-only key
  note            text
);

-- Who may send a key's events, for an app that confines its senders.
create table evenkeel.owners (
  stream  text collate "C" not null,
  key     text collate "C" not null,
  owner   text not null,
  primary key (stream, key)
);

-- Holds a schema's owner (0 is the engine) still until the transaction ends. Work shares this
-- lock, and a migration takes it alone. Below 0 are setting up (-1), the outbox (-2) and the replays.
create function evenkeel.hold(owner_id integer, alone boolean) returns void language plpgsql as $$
begin
  if alone then
    perform pg_advisory_xact_lock(1702257516, owner_id);
  else
    perform pg_advisory_xact_lock_shared(1702257516, owner_id);
  end if;
end $$;

-- Puts a generation, if one is given, before the session's own schemas. The engine's schema is
-- left out: under a role named evenkeel it would hide the user's tables of the same names.
create function evenkeel.use_schema(generation text) returns void language plpgsql as $$
begin
  perform set_config('search_path', coalesce(string_agg(quote_ident(name), ', '), ''), true)
  from unnest(generation || current_schemas(false)::text[]) as name
  where name <> 'evenkeel';
end $$;

-- The first call of every working transaction. Returns null when the calling code may go on, or else
-- what it does not fit: `engine` or `consumer` has moved beyond it, or a `rollback` has left tables that are older.
create function evenkeel.enter(engine_version integer, consumer integer, consumer_version integer)
returns text language plpgsql as $$
declare
  generation text;
begin
  perform evenkeel.hold(0, false);
  if exists (
    select from evenkeel.migrations where schema = 'evenkeel' and number > engine_version and not compatible
  ) then
    return 'engine';
  end if;
  if consumer is null then
    return null;
  end if;

  perform evenkeel.hold(consumer, false);
  select live_schema into generation from evenkeel.consumers where id = consumer;
  perform evenkeel.use_schema(generation);
  return (
    select case when bool_or(number > consumer_version and not compatible) then 'consumer'
                when max(number) < consumer_version then 'rollback' end
    from evenkeel.migrations where schema = generation
  );
end $$;
