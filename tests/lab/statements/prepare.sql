create table prepared (stamp timestamp, token char(36));
commit;
insert into prepared values (current_timestamp, uuid_to_char(gen_uuid()));
