-- Reports on the generated order book. Every SELECT is fetched to its end.
select o.status, count(*), sum(l.quantity * l.price)
from orders o join order_lines l on l.order_id = o.id
where o.placed >= date '2024-01-01'
group by o.status;

select c.name, latest.placed
from customers c
cross join lateral (select max(o.placed) as placed from orders o where o.customer_id = c.id) latest;

set term ^ ;
execute block returns (unordered integer) as
begin
  select count(*) from customers c where not exists (select 1 from orders o where o.customer_id = c.id) into :unordered;
  suspend;
end^
set term ; ^
